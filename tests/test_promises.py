"""A program written against a release keeps working."""

import surface


def test_all_that_was_promised_is_there_and_all_that_is_there_is_promised():
    now, promised = surface.surface(), surface.promised()

    assert surface.beyond(promised, now) == {}, "This breaks a promise to users."
    assert surface.beyond(now, promised) == {}, "Run `python tests/surface.py` to promise it."
