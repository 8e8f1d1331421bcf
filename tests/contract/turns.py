"""Records of the group `g`, and what has become of them."""

from tests.support.outputs import values


def retract(**names):
    return {"op": "retract", "group_id": "g", **names}


def turn(identifier, text, **more):
    return {"id": identifier, "group_id": "g", "content": text, **more}


async def extracted(runner):
    latest = {(each["conversation_id"], each["fragment_id"]): each for each in await values(runner, "extractions")}
    return sorted(each["content"] for each in latest.values() if each["status"] == "OK")
