# A shared library that blocks, and a program that loads it, linked to Weft in each of the two ways.

FOREIGN := $(BUILD)/stage4/foreign
FOREIGN_OBJECTS := $(BUILD)/obj/stage4_hook/tests/library

$(FOREIGN)/libblocker.so: $(FOREIGN_OBJECTS)/blocker.o
	$(link) -shared
$(FOREIGN)/libweft.a: $(BUILD)/stage4/libweft.o
	$(call quiet,AR) rm -f $@ && $(AR) rcs $@ $<
$(FOREIGN)/static_host: $(FOREIGN_OBJECTS)/host.o $(FOREIGN)/libweft.a
	$(link) $(FOREIGN)/libweft.a
$(FOREIGN)/shared_host: $(FOREIGN_OBJECTS)/host.o $(BUILD)/stage4/libweft.so
	$(link)

# A program that gets Weft only through another shared library.
$(FOREIGN)/libmiddle.so: $(FOREIGN_OBJECTS)/middle.o $(BUILD)/stage4/libweft.so
	$(link) -shared
$(FOREIGN)/indirect: $(FOREIGN_OBJECTS)/indirect.o $(FOREIGN)/libmiddle.so
	$(link)

$(BUILD)/stage4/tests: | $(addprefix $(FOREIGN)/,libblocker.so static_host shared_host indirect)
