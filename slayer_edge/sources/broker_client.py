"""A connection to an MQTT broker that logs in, reconnects, and says what is wrong."""

import io
import re
import socket
import sys
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import MQTT_CLEAN_START_FIRST_ONLY, Client, MQTTMessageInfo, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MessageState, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from slayer_edge.sources.broker import Broker

KEEPALIVE_SECONDS = 30
READ_BYTES = 1 << 16
MESSAGES_AT_ONCE = 200  # or in a flood, paho would send no ping and no subscription
FILTERS_AT_ONCE = 8  # some brokers take no more in one request
IN_FLIGHT = 20  # messages, unless the broker asks for fewer
_OLD_REFUSALS = [bytes([code]) for code in range(1, 6)]
_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE", "DECRYPT_ERROR")

# What this program publishes, or takes commands from. None of it is ever read as a sample.
own_topics: set[str] = set()
shared_prefixes: set[str] = set()  # under which other gateways may publish as we do
# A topic below such a prefix, a space, and the payload. Devices may have topics of the same shape.
_OUTPUT = re.compile(
    rb"[^/]+/(?:label/(?:set|now) |alarms/ack )|(?:gateway/)?[^/]+/(?:status (?:on|off)line$|"
    rb'(?:state|label|summary|alarms|event) \{"(?:n|confidence|rules|event)": .*"unix_time": )'
)


def is_gateway_output(topic: str, payload: bytes | bytearray) -> bool:
    """Whether another gateway with a prefix of ours published it, or takes it as a command."""
    for prefix in [*shared_prefixes]:
        below = topic.removeprefix(prefix)
        if below != topic and _OUTPUT.match(f"{below} ".encode() + payload):
            return True
    return topic.endswith("/config") and b'"origin": {"name": "slayer-edge"}' in payload


class BufferedSocket:
    """paho asks for each message in three or more pieces, and a system call is dear."""

    def __init__(self, opened: Any) -> None:
        self._socket, self._buffer, self._size = opened, io.BytesIO(), 0
        self.fileno, self.send = opened.fileno, opened.send

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)

    def pending(self) -> int:
        """paho does not wait for the socket while there is some."""
        return self._size - self._buffer.tell()

    def recv(self, most: int) -> bytes:
        if piece := self._buffer.read(most):
            return piece
        data = self._socket.recv(READ_BYTES)  # more than a TLS record, so none stays behind
        self._buffer, self._size = io.BytesIO(data), len(data)
        return self._buffer.read(most)


class BrokerClient(Client):
    """Speaks MQTT 5, which tells of a denied message, or 3.1.1 to a broker that does not.

    `problem` and `connections` are written on paho's thread, which also calls `on_ready` each time
    that the broker has let us in.
    """

    def __init__(self, broker: Broker, client_id: str, *, only_reads: bool = False) -> None:
        """One that `only_reads` speaks 3.1.1, whose messages cost paho far less."""
        self._first_choice = MQTTv311 if only_reads else MQTTv5
        super().__init__(CallbackAPIVersion.VERSION2, client_id, protocol=self._first_choice)
        self.address = f"{broker.host}:{broker.port}"
        self.problem: str | None = None
        self.connections = 0
        self.on_ready: Callable[[], object] | None = None
        self._clean_session = True  # for 3.1.1
        self._has_tried = self._is_answered = self._falls_back = False
        self._error: BaseException | None = None
        if broker.tls:
            self.tls_set_context(broker.tls)
        self.log_in(broker)
        self.reconnect_delay_set(1, 30)
        self.on_pre_connect = self._note_attempt
        self.on_socket_open = self._note_socket
        self.on_connect = self._note_answer
        self.on_connect_fail = self._note_failure
        self.on_disconnect = self._note_hang_up

    def log_in(self, broker: Broker) -> None:
        """Use this password and these certificates, from the next connection on."""
        self._broker, self._ssl_context = broker, broker.tls
        if broker.user:
            self.username_pw_set(broker.user, broker.password)

    def start(self) -> None:
        """Connect in the background, and again whenever the connection is lost."""
        clean = True if self._protocol == MQTTv5 else MQTT_CLEAN_START_FIRST_ONLY
        self.connect_async(
            self._broker.host, self._broker.port, KEEPALIVE_SECONDS, clean_start=clean
        )
        self.loop_start()

    def publish(self, topic: str, *arguments: Any, **options: Any) -> MQTTMessageInfo:
        own_topics.add(topic)
        return super().publish(topic, *arguments, **options)

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        """What is buffered, where paho would go round its whole loop for each message."""
        for _ in range(MESSAGES_AT_ONCE):
            code = super().loop_read()
            if code or not (isinstance(link := self.socket(), BufferedSocket) and link.pending()):
                break
        return code

    def _create_socket(self) -> Any:
        opened = super()._create_socket()
        return BufferedSocket(opened) if self._first_choice == MQTTv311 else opened

    def _handle_connack(self) -> MQTTErrorCode:
        """An older broker's refusal is no reason of MQTT 5, and ends the thread of paho 2.1."""
        if self._protocol == MQTTv5 and self._in_packet["packet"][1:] in _OLD_REFUSALS:
            return MQTTErrorCode.MQTT_ERR_PROTOCOL
        return super()._handle_connack()

    def _reconnect_wait(self) -> None:
        """paho calls this between two attempts, and twice after the first.

        Each new round of attempts begins with the first choice.
        """
        if not self._has_tried:
            return
        self._protocol = MQTTv311 if self._falls_back else self._first_choice
        if not self._falls_back:
            super()._reconnect_wait()
        self._has_tried = self._is_answered = self._falls_back = False

    def _note_attempt(self, *_: object) -> None:
        self._has_tried = True

    def _note_socket(self, _: Client, __: Any, opened: Any) -> None:
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # TLS 1.3 refuses a certificate after the handshake, and paho only logs that.
        self._error, self.on_log = None, self._note_error

    def _note_error(self, *_: object) -> None:
        self._error = self._error or sys.exception()

    def _note_answer(self, _: Client, __: Any, ___: Any, reason: ReasonCode, limits: Any) -> None:
        self.on_log = None
        if reason == "Unsupported protocol version" and self._protocol == MQTTv5:
            return
        self._is_answered = True
        if reason.is_failure:
            self.problem = f"The broker at {self.address} refused the connection: {reason}."
            return
        self._max_inflight_messages = min(getattr(limits, "ReceiveMaximum", IN_FLIGHT), IN_FLIGHT)
        with self._out_message_mutex:  # paho would send all again at once, whatever the limit
            for message in [*self._out_messages.values()][self._max_inflight_messages :]:
                message.state = MessageState.MQTT_MS_QUEUED
        self.problem = None
        self.connections += 1
        if self.on_ready:
            self.on_ready()

    def _note_failure(self, *_: object) -> None:
        error = sys.exception()  # paho calls this while it handles the error
        reason = getattr(error, "strerror", None) or error
        if distrust := getattr(error, "verify_message", None):
            advice = "see --mqtt-ca, or mqtt_ca with --config"
            reason = f"its certificate is not trusted ({distrust}); {advice}"
        unreached = f"Cannot reach the broker at {self.address}: {reason}."
        self.problem = self._certificate_refusal(error) or unreached

    def _note_hang_up(self, _: Client, __: Any, how: Any, reason: ReasonCode, ___: Any) -> None:
        hung_up = f"The broker at {self.address} hung up"
        if self._is_answered:
            why = f": {reason}" if how.is_disconnect_packet_from_server else ""
            self.problem = self.problem or f"{hung_up}{why}."
        elif refusal := self._certificate_refusal(self._error):
            self.problem = refusal
        elif self._protocol == MQTTv5:  # an older broker may hang up without a word
            self._falls_back = True
        elif self._broker.tls:  # its alert can be lost as it closes the connection
            self.problem = self.problem or f"{hung_up}. Perhaps {self._certificate_fault()}"
        else:
            self.problem = self.problem or f"{hung_up}."

    def _certificate_refusal(self, error: BaseException | None) -> str | None:
        _, _, alert = str(getattr(error, "reason", "")).partition("ALERT_")
        if not any(word in alert for word in _CERTIFICATE_ALERTS):
            return None
        return f"The broker at {self.address} refused the connection: {self._certificate_fault()}"

    def _certificate_fault(self) -> str:
        if certificate := self._broker.certificate:
            return f"it does not accept {certificate}. Check who signed that, and its dates."
        return (
            "it wants a client certificate. Give --mqtt-cert and --mqtt-key, or mqtt_cert and "
            "mqtt_key with --config."
        )
