/* All that the mini offers. */
#pragma once

#include <weft/channel.h>
#include <weft/coro.h>
#include <weft/deadline.h>
#include <weft/fiber.h>
#include <weft/framing.h>
#include <weft/hooks.h>
#include <weft/http_server.h>
#include <weft/sync.h>
