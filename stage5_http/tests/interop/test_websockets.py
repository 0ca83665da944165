"""Python's websockets, as the client and as the server."""

import asyncio

import websockets

from servers import BUILD, PATIENCE, Case, Httpd, noise, run


def finish(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


def connect(server):
    return websockets.connect(server.url("/ws", "ws"), max_size=None, open_timeout=PATIENCE,
                              close_timeout=PATIENCE)


class WebSockets(Case):
    async def converse(self, server):
        async with connect(server) as peer:
            # The sizes lie on both sides of each change in the length's encoding.
            for message in "", "naïve ☃ 🧵", *map(noise, [0, 125, 126, 65535, 65536, 500000]):
                await peer.send(message)
                self.assertTrue(await peer.recv() == message, len(message))
            await peer.send(["in ", "three ", "parts"])
            self.assertEqual(await peer.recv(), "in three parts")
            await (await peer.ping(b"there?"))
        self.assertEqual(peer.close_code, 1000)

    def test_echo(self):
        finish(self.converse(Httpd(self.stack)))

    def test_a_message_over_the_limit_gets_1009(self):
        async def overdo(server):
            async with connect(server) as peer:
                with self.assertRaises(websockets.ConnectionClosed):
                    await peer.send(bytes(17 << 20))
                    await peer.recv()
            return peer.close_code
        self.assertEqual(finish(overdo(Httpd(self.stack))), 1009)

    def test_a_shutdown_gets_1001(self):
        async def stay(server):
            async with connect(server) as peer:
                server.process.terminate()
                await peer.wait_closed()
            return peer.close_code
        server = Httpd(self.stack)
        self.assertEqual(finish(stay(server)), 1001)
        server.process.wait(PATIENCE)

    def test_our_client_directly_and_through_the_gateway(self):
        texts = ["hello", "naïve ☃", "x" * 70000]

        async def shout(peer):
            async for text in peer:
                await (await peer.ping())
                await peer.send([text[:2].upper(), text[2:].upper()])
            await codes.put(peer.close_code)

        async def serve():
            async with websockets.serve(shout, "127.0.0.1", 0) as server:
                address = "127.0.0.1:%d" % server.sockets[0].getsockname()[1]
                for host in address, Httpd(self.stack, proxy={"/up": address}).address:
                    output = await asyncio.to_thread(run, BUILD / "stage5/ws_talk",
                                                     f"ws://{host}/up", *texts)
                    self.assertTrue(output.decode().splitlines() == [t.upper() for t in texts])
                    self.assertEqual(await codes.get(), 1000)

        codes = asyncio.Queue()
        finish(serve())
