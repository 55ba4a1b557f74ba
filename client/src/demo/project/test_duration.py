import unittest

from duration import parse_duration


class ParseDuration(unittest.TestCase):
    def test_one_unit(self):
        self.assertEqual(parse_duration("90s"), 90)

    def test_two_units(self):
        self.assertEqual(parse_duration("1h30m"), 5400)

    def test_rejects_junk(self):
        self.assertRaises(ValueError, parse_duration, "soon")
