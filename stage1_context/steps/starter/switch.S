/* Step 1.4: the context switch, for the CPU that you work on. The C preprocessor reads this file
 * first, so comments and #if work as they do in C. */
