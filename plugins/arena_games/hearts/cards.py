"""The deck of Hearts. Card `4 * rank + suit` is also a bit, and an action."""

SEATS, DECK, HAND, PASSED = 4, 52, 13, 3
SUITS, RANKS = "CDHS", "23456789TJQKA"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)

EVERY_CARD = (1 << DECK) - 1
CLUBS = EVERY_CARD // 0xF  # shifted by a suit's number, it is that suit
HEARTS = CLUBS << SUITS.index("H")
TWO_OF_CLUBS, QUEEN_OF_SPADES = 1 << NAMES.index("2C"), 1 << NAMES.index("QS")
PENALTIES, ALL_POINTS = HEARTS | QUEEN_OF_SPADES, 26
