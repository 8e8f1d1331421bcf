from factmill.streams.runtime.slots import CallSlots


def claims_of(slots, groups, *, bulk=False):
    return [(group, slots.claim(group, bulk=bulk)) for group in groups]


def served(slots, claims):
    """The groups in the order in which their calls start, when the oldest call always ends first."""
    started, ended = [], 0
    while ended < len(claims):
        started += [each for each in claims if each[1].done() and each not in started]
        slots.release(*started[ended])
        ended += 1
    return "".join(group for group, _ in started)


async def test_groups_take_turns_whatever_the_order_of_their_arrival():
    slots = CallSlots(1)
    assert served(slots, claims_of(slots, "aaaabbc")) == "aabcaba"


async def test_a_group_alone_takes_every_slot_and_a_newcomer_the_next_that_is_free():
    slots = CallSlots(3)
    assert served(slots, claims_of(slots, "aaaaaab")) == "aaabaaa"


async def test_a_group_at_its_own_limit_leaves_the_slots_to_others():
    slots = CallSlots(3, most_each=1)
    assert [claim.done() for _, claim in claims_of(slots, "aab")] == [True, False, True]


async def test_a_claim_that_is_given_up_takes_no_slot():
    slots = CallSlots(1)
    first, cancelled, withdrawn, last = claims_of(slots, "abcd")
    cancelled[1].cancel()
    for each in (withdrawn, first, cancelled):
        slots.release(*each)
    assert last[1].done()
    slots.release(*last)
    assert not slots.locked()
