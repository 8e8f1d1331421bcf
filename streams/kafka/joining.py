"""Has a consumer with several assignors join its group once.

aiokafka 0.14 sends a JoinGroup request for each assignor, with one more protocol each time. The broker takes each
change of protocols for a reason to rebalance. Members that fall out of step then rebalance each other for ever.
"""

from types import SimpleNamespace
from typing import Any

from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import NoError
from aiokafka.protocol.group import JoinGroupRequest


def join_only_with_all_protocols(coordinator: GroupCoordinator) -> None:
    send = coordinator._send_req

    async def send_unless_partial(request: Any) -> Any:
        if isinstance(request, JoinGroupRequest) and len(request._group_protocols) < len(coordinator._assignors):
            # Of all but the last answer, only the error is read.
            return SimpleNamespace(error_code=NoError.errno)
        return await send(request)

    coordinator._send_req = send_unless_partial
