import unittest

from app import greeting


class Greeting(unittest.TestCase):
    def test_it_greets_by_name(self) -> None:
        self.assertEqual(greeting("you"), "Hello, you!")
