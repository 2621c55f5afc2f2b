"""A broker that speaks only MQTT 3.1.1, and denies every subscription."""

import itertools
import socketserver
import threading

CONNECT, PUBLISH, SUBSCRIBE = 1, 3, 8


class Client(socketserver.StreamRequestHandler):
    def handle(self):
        while first := self.rfile.read(1):
            kind, body = first[0] >> 4, self.rfile.read(self._length())
            if kind == CONNECT:
                self.server.versions.append(body[6])
                if body[6] != 4:
                    self.wfile.write(self.server.refusal)
                    return
                self.wfile.write(b"\x20\x02\x00\x00")
            elif kind == PUBLISH:
                end = 2 + int.from_bytes(body[:2])
                self.server.topics.add(body[2:end].decode())
                self.wfile.write(b"\x40\x02" + body[end : end + 2])
            elif kind == SUBSCRIBE:
                count = body[2:].count(1)  # each filter ends in its QoS
                self.wfile.write(bytes([0x90, 2 + count]) + body[:2] + b"\x80" * count)

    def _length(self):
        length = 0
        for shift in itertools.count(0, 7):
            (byte,) = self.rfile.read(1)
            length |= (byte & 127) << shift
            if byte < 128:
                return length


class OldBroker(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, refusal):
        """`refusal` is what it answers to MQTT 5, before it hangs up."""
        super().__init__(("127.0.0.1", 0), Client)
        self.refusal, self.port = refusal, self.server_address[1]
        self.versions, self.topics = [], set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()
