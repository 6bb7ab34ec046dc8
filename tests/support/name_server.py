"""name_server.py NAME: on loopback, answers that NAME is 127.0.0.1, and prints each such query."""

import socket
import struct
import sys

HEADER_BYTES, ADDRESS_QUERY, ANSWER, NO_SUCH_NAME = 12, b"\0\1", 0x8180, 0x8183
# A pointer to the question's name, the type and class, a TTL, and the address with its length.
RECORD = struct.pack("!HHHIH4B", 0xC000 | HEADER_BYTES, 1, 1, 60, 4, 127, 0, 0, 1)

name = sys.argv[1]
known = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready", flush=True)
while True:
    query, client = server.recvfrom(512)
    asked, _, rest = query[HEADER_BYTES:].partition(b"\0")
    has_address = asked == known and rest.startswith(ADDRESS_QUERY)
    header = struct.pack("!5H", ANSWER if asked == known else NO_SUCH_NAME, 1, has_address, 0, 0)
    if has_address:
        print(name, flush=True)
    server.sendto(query[:2] + header + asked + b"\0" + rest[:4] + RECORD * has_address, client)
