/* Step 5.1: the TCP server. */
#include <weft/tcp_server.h>
