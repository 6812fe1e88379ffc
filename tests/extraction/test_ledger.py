from mcmot.extraction.ledger import Device, Ledger

GOOD, OTHER, BAD = (Device("node", "10.0.0.1", gpu) for gpu in "012")


def keep_faulting(ledger, actor, device, shard, meanwhile=lambda: None):
    """What Ray's restarts do to one actor, and then the driver."""
    while not ledger.is_stuck():
        assert ledger.may_start(shard)
        ledger.faulted(actor, device, shard, "CUDA error")
        meanwhile()
    ledger.new_pool()


def test_a_passing_fault_blames_nothing():
    ledger = Ledger(3)
    for shard in "aabbccdd":
        for _ in range(2):
            assert ledger.may_start(shard)
            ledger.faulted("actor", GOOD, shard, "CUDA error")
        ledger.finished("actor", GOOD)
    assert not ledger.is_stuck() and not ledger.condemned()


def test_bad_devices_are_condemned_and_their_shard_is_never_blamed():
    ledger, cards = Ledger(3), [BAD._replace(node=str(n)) for n in range(5)]
    for card in cards:
        keep_faulting(ledger, card.node, card, "shard")
    assert list(ledger.condemned()) == cards and ledger.may_start("shard")


def test_a_device_that_works_for_another_actor_is_kept():
    ledger = Ledger(3)
    keep_faulting(ledger, "sick", GOOD, "shard", lambda: ledger.finished("well", GOOD))
    assert not ledger.condemned() and ledger.may_start("shard")


def test_a_shard_that_faults_every_device_costs_one_device_and_is_given_up():
    ledger = Ledger(3)
    for device in (GOOD, OTHER):
        ledger.finished("earlier", device)
    for actor, device in enumerate((GOOD, OTHER, OTHER, OTHER)):
        keep_faulting(ledger, actor, device, "poison")
    assert list(ledger.condemned()) == [GOOD] and not ledger.may_start("poison")


def test_a_shard_that_kills_its_process_three_times_is_given_up():
    ledger = Ledger(3)
    assert [ledger.may_start("shard") for _ in range(4)] == [True, True, True, False]
