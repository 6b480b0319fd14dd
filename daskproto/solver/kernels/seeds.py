"""Drawing rows as seeds."""

import numpy as np

from ...arrays import Array
from .arrays import Block, Metric, Prototypes
from .costs import matching_cost
from .jit import inner, kernel
from .lanes import TILE, lesser, load, splat, store, to_double, total


@inner
def draw_row(odds: Array, costs: Array, mass: Array, point: float) -> int:
    """Find the row at `point` along the running sum of odds times cost; `mass` has it by tile."""
    tile = last = 0
    while tile < len(mass):
        if mass[tile] > 0:
            last = tile
            if point < mass[tile]:
                break
            point -= mass[tile]
        tile += 1
    row = 0
    for lane in range(TILE):
        share = odds[last, lane] * costs[last, lane]
        if share > 0:
            row = lane
            point -= share
            if point < 0:
                break
    return last * TILE + row


@kernel
def grow_seeds(
    block: Block, metric: Metric, odds: Array, draws: Array, costs: Array, mass: Array, out: Prototypes
) -> int:
    """Add seeds by greedy k-means++, and return how many: fewer than asked once no cost is left.

    `draws` is (seeds, trials) uniform numbers. `costs` is (trials + 1, tiles, TILE) and `mass` is
    (trials + 1, tiles); both are scratch, but `costs[0]` starts as the rows' costs so far.
    """
    now, left = 0, 0.0
    for tile in range(len(block.fill)):
        mass[0, tile] = total(load(odds, tile) * load(costs[0], tile))
        left += mass[0, tile]
    for seed in range(len(draws)):
        if left <= 0:
            return seed
        mean, mode = out.means[seed], out.modes[seed]
        least, winner, chosen = np.inf, 0, 0
        for trial in range(draws.shape[1] + 1):
            last = trial == draws.shape[1]
            row = chosen if last else draw_row(odds, costs[now], mass[now], draws[seed, trial] * left)
            for column in range(len(mean)):
                value = block.numbers[row // TILE, column, row % TILE]
                mean[column] = value if value == value else metric.centre[column]
            for column in range(len(mode)):
                mode[column] = block.codes[row // TILE, column, row % TILE]
            if last:
                break
            slot, remaining = (now + 1 + trial) % len(costs), 0.0
            for tile in range(len(block.fill)):
                cost = lesser(matching_cost(block, tile, out, seed, metric), load(costs[now], tile))
                store(costs[slot], tile, cost)
                mass[slot, tile] = total(load(odds, tile) * cost)
                remaining += mass[slot, tile]
            if trial == 0 or remaining < least:
                least, winner, chosen = remaining, slot, row
        now, left = winner, least
    return len(draws)


@kernel
def sample_by_cost(weights: Array, costs: Array, draws: Array, rows: Array, scaled: Array) -> int:
    """Sample rows, half by weight and half by weight times cost, so that no far row is overlooked.

    Each of `draws` places one pick in its own stretch of the running sum, and a row heavier than a
    stretch is always taken. `scaled` gets the weights that undo the bias. Returns the rows taken.
    """
    weight = cost = 0.0
    for tile in range(len(weights)):
        weight += total(load(weights, tile))
        cost += total(load(weights, tile) * to_double(load(costs, tile)))
    by_weight, by_cost = len(draws) / (2 * weight), len(draws) / (2 * cost) if cost > 0 else 0.0
    running, count = 0.0, 0
    for tile in range(len(weights)):
        chances = total(
            load(weights, tile) * (splat(by_weight) + splat(by_cost) * to_double(load(costs, tile)))
        )
        if count < len(draws) and chances < 1 and running + chances <= count + draws[count]:
            running += chances
            continue
        for lane in range(TILE):
            chance = min(weights[tile, lane] * (by_weight + by_cost * costs[tile, lane]), 1.0)
            running += chance
            if count < len(draws) and chance > 0 and (running > count + draws[count] or chance == 1):
                rows[count], scaled[count] = tile * TILE + lane, weights[tile, lane] / chance
                count += 1
    return count
