"""The play of a round, by Tenhou's rules for three and with `riichienv`'s action numbers.

After every discard, added kan and kita, both other seats answer at once, if only to pass. So the
order of the turns never shows who could have called.
"""

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, rivals, shuffle
from arena_games.mahjong import table as t
from arena_games.mahjong.observations import OBSERVATION, observe
from arena_games.mahjong.scoring import YAKUMAN, base_points, dora_count, han_and_fu, payment
from arena_games.mahjong.table import (
    DRAWS,
    NONE,
    SEATS,
    Table,
    is_closed,
    is_first_turn,
    meld_count,
)
from arena_games.mahjong.tiles import (
    DRAGONS,
    FIVES,
    KINDS,
    NAMES,
    NORTH,
    ORPHANS,
    WINDS,
    improvers,
    lacking,
)

RIICHI, CALL_PON, KAN, WIN, ABANDON, PASS, KITA = 27, 28, 29, 56, 57, 58, 59  # KAN is by kind
ENDINGS = "", "tsumo", "ron", "the wall ran out", "nagashi mangan", "nine terminals", "four kans"
TSUMO, RON, EXHAUSTED, NAGASHI, NINE_TERMINALS, FOUR_KANS = range(1, len(ENDINGS))
STICK, NOTEN, MANGAN = 1000, 2000, 2000  # the last is a base
LIMIT = 48  # thousands of points, a dealer's yakuman; a score is held within it


def is_red(tile: int) -> bool:
    return tile % 4 == 0 and tile // 4 in FIVES


def give(table: Table, seat: int, tile: int) -> None:
    table.hands[seat, tile // 4] += 1
    if is_red(tile):
        table.reds[seat, int(tile // 4 == FIVES[1])] = t.IN_HAND


def take(table: Table, seat: int, kind: int, red_first: bool) -> int:
    """Take a tile of a kind from a hand, and return its number. A red five goes last, or first."""
    table.hands[seat, kind] -= 1
    table.seen[kind] += 1
    suit = int(kind == FIVES[1])
    if (
        kind in FIVES
        and table.reds[seat, suit] == t.IN_HAND
        and (red_first or not table.hands[seat, kind])
    ):
        table.reds[seat, suit] = 0
        return 4 * kind
    return 4 * kind + 1


def meld(table: Table, seat: int, kind: int, count: int, as_meld: int) -> None:
    """Lay tiles from a hand down, with any red five among them."""
    for _ in range(count):
        if is_red(take(table, seat, kind, True)):
            table.reds[seat, int(kind == FIVES[1])] = t.MELDED
    table.melds[seat, kind] = as_meld


def turn_up(table: Table, count: int) -> None:
    for _ in range(count):
        table.seen[table.wall[t.INDICATORS - 2 * table.indicators] // 4] += 1
        table.indicators += 1


def draw_tile(table: Table, seat: int, replacement: bool) -> None:
    place = (
        t.REPLACEMENTS - table.replaced if replacement else t.DEALT + table.draws - table.replaced
    )
    table.draws, table.replaced = table.draws + 1, table.replaced + replacement
    table.mover, table.phase, table.is_replacement = seat, t.OWN_TURN, replacement
    table.tile, table.called = table.wall[place], NONE
    give(table, seat, table.tile)


def interrupt(table: Table) -> None:
    table.interrupted, table.ippatsu[:] = 1, 0


def waits_of(hand: Array, melds: int) -> int:
    return improvers(hand, melds, 1) if lacking(hand, melds) == 1 else 0


def deal(table: Table) -> None:
    """Deal from the wall, four tiles at a time and then one, and let the dealer draw."""
    for place in range(t.DEALT):
        give(table, (place // 4 if place < 36 else place) % SEATS, table.wall[place])
    for seat in range(SEATS):
        table.waits[seat] = waits_of(table.hands[seat], 0)
    table.seen[table.wall[t.INDICATORS] // 4] = 1
    draw_tile(table, 0, False)


def reset(table: Table, rng: Rng) -> None:
    for place in range(t.TILES):
        table.wall[place] = place
    shuffle(rng, table.wall)
    deal(table)


def resample(table: Table, seat: int, rng: Rng) -> None:
    """Shuffle the others' hands with all of the wall that is face down, and deal them again."""
    pool: list[int] = []
    sizes = [0] * SEATS
    places = [
        place
        for place in range(t.DEALT + table.draws - table.replaced, t.TILES - table.replaced)
        if not (place % 2 and 0 <= t.INDICATORS - place < 2 * table.indicators)
    ]
    for place in places:
        pool.append(4 * (table.wall[place] // 4) + (not is_red(table.wall[place])))
    for other in range(SEATS):
        for kind in range(KINDS * (other != seat)):
            while table.hands[other, kind]:
                pool.append(take(table, other, kind, False))
                table.seen[kind] -= 1
                sizes[other] += 1
    pool.sort()  # so that nothing of where they were is left
    shuffle(rng, pool)
    for place in places:
        table.wall[place] = pool.pop()
    for other in range(SEATS):
        for _ in range(sizes[other]):
            give(table, other, pool.pop())
        if other != seat:
            table.missed[other] = 0
            table.waits[other] = waits_of(table.hands[other], meld_count(table, other))


def acts(table: Table, seat: int) -> bool:
    return (seat == table.mover) == (table.phase < t.DISCARDED)


def can_win(table: Table, seat: int) -> bool:
    if table.tile == NONE or not table.waits[seat] >> table.tile // 4 & 1:
        return False
    is_furiten = table.missed[seat] or table.waits[seat] & table.thrown[seat]
    return (seat == table.mover or not is_furiten) and han_and_fu(table, seat)[0] > 0


def legal_calls(table: Table, seat: int, mask: Array) -> None:
    hand, kind = table.hands[seat], table.tile // 4
    mask[PASS] = True
    if table.phase == t.DISCARDED and table.draws < DRAWS and not table.riichi[seat]:
        mask[CALL_PON] = hand[kind] >= 2 and sum(hand) > hand[kind]
        mask[KAN + kind] = hand[kind] == 3 and kan_count(table) < 4


def kan_count(table: Table) -> int:
    return int((table.melds >= t.OPEN_KAN).sum())


def legal_discards(table: Table, seat: int, mask: Array) -> None:
    hand, melds = table.hands[seat].copy(), meld_count(table, seat)
    may_declare = (
        table.draws + SEATS <= DRAWS and is_closed(table, seat) and lacking(hand, melds) <= 1
    )
    for kind in range(KINDS):
        if hand[kind] and kind != table.called:
            hand[kind] -= 1
            ready = may_declare and waits_of(hand, melds) > 0
            hand[kind] += 1
            mask[kind] = ready or table.phase == t.OWN_TURN
            mask[RIICHI] |= ready and table.phase == t.OWN_TURN


def keeps_waits(table: Table, seat: int, kind: int) -> bool:
    """Return whether a seat in riichi may make a kan: of its new tile, with the same waits."""
    hand = table.hands[seat].copy()
    hand[kind] = 0
    return bool(
        kind == table.tile // 4 and waits_of(hand, meld_count(table, seat) + 1) == table.waits[seat]
    )


def legal(table: Table, seat: int, mask: Array) -> None:
    hand = table.hands[seat]
    mask[WIN] = table.phase != t.DECLARING and can_win(table, seat)
    if seat != table.mover:
        legal_calls(table, seat, mask)
        return
    if table.riichi[seat]:
        mask[table.tile // 4] = True
    else:
        legal_discards(table, seat, mask)
    if table.phase == t.OWN_TURN and table.tile != NONE and table.draws < DRAWS:
        for kind in range(KINDS):
            if hand[kind] == 4 or (hand[kind] and table.melds[seat, kind] == t.PON):
                mask[KAN + kind] = kan_count(table) < 4 and (
                    not table.riichi[seat] or keeps_waits(table, seat, kind)
                )
        mask[KITA] = hand[NORTH] > 0 and (not table.riichi[seat] or table.tile // 4 == NORTH)
        if is_first_turn(table, seat):
            mask[ABANDON] = (
                sum(hand[kind] > 0 and ORPHANS >> kind & 1 for kind in range(KINDS)) >= 9
            )


def pay(table: Table, payer: int, winner: int, points: int) -> None:
    table.points[payer] -= points
    table.points[winner] += points


def pay_as_tsumo(table: Table, winner: int, base: int, liable: int) -> None:
    """The dealer pays and is paid double. The absent seat's share is lost."""
    for other in range(SEATS):
        if other != winner:
            pay(
                table,
                other if liable == NONE else liable,
                winner,
                payment(base, 2 if 0 in (other, winner) else 1),
            )


def win(table: Table, seat: int) -> None:
    """Pay a winner, who also takes any riichi sticks."""
    han, fu = han_and_fu(table, seat)
    if seat != table.mover:
        give(table, seat, table.tile)
    han += (han < YAKUMAN) * dora_count(table, seat, table.riichi[seat] > 0)
    base, liable = base_points(han, fu), table.liable[seat] - 1
    table.values[seat, 0], table.values[seat, 1] = min(han, YAKUMAN), min(fu, 120)
    table.points[seat] -= sum(table.points)
    if seat == table.mover:
        pay_as_tsumo(table, seat, base, liable)
    else:
        whole = payment(base, 4 if seat else 6)
        shared = whole // 2 * (liable != NONE)
        pay(table, table.mover, seat, whole - shared)
        pay(table, max(liable, 0), seat, shared)
    table.ending = TSUMO if seat == table.mover else RON


def exhaust(table: Table) -> None:
    table.ending = NAGASHI if not all(table.spoilt) else EXHAUSTED
    ready = np.count_nonzero(table.waits)
    for seat in range(SEATS):
        if not table.spoilt[seat]:
            pay_as_tsumo(table, seat, MANGAN, NONE)
        elif table.ending == EXHAUSTED and 0 < ready < SEATS:
            table.points[seat] += NOTEN // ready if table.waits[seat] else -NOTEN // (SEATS - ready)


def discard(table: Table, seat: int, kind: int) -> None:
    table.declared = (table.phase == t.DECLARING) * (1 + is_first_turn(table, seat))
    table.tile = take(table, seat, kind, table.riichi[seat] > 0 and is_red(table.tile))
    table.rivers[seat, table.discards[seat]] = table.tile
    table.discards[seat] += 1
    table.thrown[seat] |= 1 << kind
    table.safe[seat] |= 1 << kind
    table.spoilt[seat] |= not ORPHANS >> kind & 1
    table.missed[seat] &= table.riichi[seat] > 0
    table.ippatsu[seat], table.is_replacement, table.phase = 0, 0, t.DISCARDED


def take_turn(table: Table, action: int) -> None:
    seat = table.mover
    if action == RIICHI:
        table.phase = t.DECLARING
        return
    if action == ABANDON:
        table.ending = NINE_TERMINALS
        return
    turn_up(table, table.pending)
    table.pending, kind = 0, action - KAN
    if action < KINDS:
        discard(table, seat, action)
    elif action == KITA:
        table.tile, table.phase = take(table, seat, NORTH, False), t.SET_ASIDE
        table.kitas[seat] += 1
    elif table.melds[seat, kind] == t.PON:
        is_five = kind in FIVES and table.reds[seat, int(kind == FIVES[1])] == t.IN_HAND
        table.tile, table.phase = 4 * kind + (not is_five), t.ADDED
        meld(table, seat, kind, 1, t.OPEN_KAN)
    else:
        meld(table, seat, kind, 4, t.CLOSED_KAN)
        turn_up(table, 1)
        interrupt(table)
    table.waits[seat] = waits_of(table.hands[seat], meld_count(table, seat))
    if table.phase == t.OWN_TURN:
        draw_tile(table, seat, True)


def call(table: Table, seat: int, is_kan: bool) -> None:
    kind, fed_by = table.tile // 4, table.mover
    give(table, seat, table.tile)
    table.seen[kind] -= 1
    meld(table, seat, kind, 3 + is_kan, t.OPEN_KAN if is_kan else t.PON)
    interrupt(table)
    table.spoilt[fed_by], table.missed[seat] = 1, 0
    for group in (DRAGONS, WINDS):
        if group >> kind & 1 and all(
            table.melds[seat, each] or not group >> each & 1 for each in range(KINDS)
        ):
            table.liable[seat] = 1 + fed_by
    table.mover, table.phase, table.tile, table.called = seat, t.OWN_TURN, NONE, kind
    if is_kan:
        table.pending += 1
        table.waits[seat] = waits_of(table.hands[seat], meld_count(table, seat))
        draw_tile(table, seat, True)


def answer(table: Table, actions: Array) -> None:
    """Go on from a tile that nobody has won on."""
    mover, kind, caller = table.mover, table.tile // 4, NONE
    for seat in range(SEATS):
        if seat != mover:
            table.missed[seat] |= table.waits[seat] >> kind & 1
            table.safe[seat] |= int(table.riichi[seat] > 0) << kind
            caller = caller if actions[seat] == PASS else seat
    if table.phase != t.DISCARDED:
        table.pending += table.phase == t.ADDED
        interrupt(table)
        draw_tile(table, mover, True)
        return
    if table.declared:
        table.riichi[mover], table.ippatsu[mover] = table.declared, 1
        table.points[mover] -= STICK
    if kan_count(table) == 4 and (table.melds[mover] >= t.OPEN_KAN).sum() not in (0, 4):
        table.ending = FOUR_KANS
    elif caller != NONE:
        call(table, caller, actions[caller] != CALL_PON)
    elif table.draws == DRAWS:
        exhaust(table)
    else:
        draw_tile(table, (mover + 1) % SEATS, False)


def step(table: Table, actions: Array, rewards: Array, rng: Rng) -> bool:
    for turn in range(SEATS):  # of two winners, the first after the discarder takes the sticks
        seat = (table.mover + turn) % SEATS
        if acts(table, seat) and actions[seat] == WIN:
            win(table, seat)
    if not table.ending and table.phase < t.DISCARDED:
        take_turn(table, actions[table.mover])
    elif not table.ending:
        answer(table, actions)
    if table.ending:
        outcome(table, rewards)
    return table.ending > 0


def outcome(table: Table, scores: Array) -> None:
    """Score in thousands of points. Any sticks that stay on the table are shared."""
    mean, most = sum(table.points) / SEATS, max(abs(points) for points in table.points)
    for seat in range(SEATS):
        scores[seat] = (table.points[seat] - mean) / max(1000, most / LIMIT)


def mahjong() -> Game:
    """One round of riichi mahjong for three. Seat 0 deals. Scores are in thousands of points."""
    calls = "riichi", "pon", *(f"kan_{name}" for name in NAMES), "win", "abandon", "pass", "kita"
    return Game(
        spec=Spec(
            name="mahjong",
            seats=rivals(SEATS),
            observation=OBSERVATION,
            actions=Discrete(KITA + 1),
            step_limit=200,
            score_range=(-LIMIT, LIMIT),
            simultaneous=True,
            hidden_information=True,
            chance=True,
        ),
        state=Table,
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        resample=resample,
        action_names=(*NAMES, *calls),
        view="arena_games.mahjong.view:Mat",
        scripted="arena_games.mahjong.bot:scripted",
    )
