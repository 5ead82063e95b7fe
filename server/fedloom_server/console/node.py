"""What the console sees of its node."""

from dataclasses import dataclass

from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.asking import Asker
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance


@dataclass(frozen=True)
class Node:
    admission: Admission
    credentials: Credentials
    attendance: Attendance
    asker: Asker
