from butfor.server.background import Turns


def turns_taken(turns, seconds):
    return [now for now in seconds if turns.take("shop", now)]


def test_a_quiet_project_is_looked_at_less_and_less_but_every_half_minute():
    taken = turns_taken(Turns({"shop": 0}), range(600))
    assert taken[:11] == [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15]
    assert [later - earlier for earlier, later in zip(taken[-4:], taken[-3:], strict=False)] == [30, 30, 30]


def test_a_project_in_which_something_happens_has_its_turn_at_once():
    turns = Turns(stirred_at := {"shop": 0})
    assert turns_taken(turns, range(500, 510)) == [500]
    stirred_at["shop"] = 509.5
    assert turns_taken(turns, range(510, 515)) == [510, 511, 512, 513, 514]
