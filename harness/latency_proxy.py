"""A TCP proxy on loopback that delays each HTTP request and counts the response bytes."""

import asyncio
import threading
from contextlib import suppress

from harness.servers import HOST, find_free_port


class LatencyProxy:
    def __init__(self, target_port, delay_seconds):
        self.port, self.request_count, self.response_bytes = find_free_port(), 0, 0
        self._target_port, self._delay_seconds = target_port, delay_seconds
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._handle_connection, HOST, self.port)
        )
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    async def _handle_connection(self, client_reader, client_writer):
        reader, writer = await asyncio.open_connection(HOST, self._target_port, limit=1 << 20)
        await asyncio.gather(
            self._forward_stream(client_reader, writer, True),
            self._forward_stream(reader, client_writer, False),
        )

    async def _forward_stream(self, reader, writer, is_request):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                if is_request:
                    self.request_count += 1
                    await asyncio.sleep(self._delay_seconds)
                else:
                    self.response_bytes += len(data)
                writer.write(data)
                await writer.drain()
        writer.close()
