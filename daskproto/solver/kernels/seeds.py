"""Drawing rows in proportion to their cost."""

import numpy as np

from ...arrays import Floats, Integers
from .arrays import Block, Metric, Prototypes
from .costs import matching_cost
from .jit import inner, kernel
from .lanes import TILE, lesser, load, splat, store, to_double, total


@inner
def draw_row(shares: Floats, costs: Floats, tile_sums: Floats, position: float) -> int:
    """Find the row at `position` along the running sum of shares times costs, first by tile and then by lane.

    If rounding leaves the position past the end, this is the last row that has a chance.
    """
    found_tile = 0
    for tile in range(len(tile_sums)):
        if tile_sums[tile] > 0:
            found_tile = tile
            if position < tile_sums[tile]:
                break
            position -= tile_sums[tile]
    found_lane = 0
    for lane in range(TILE):
        chance = shares[found_tile, lane] * costs[found_tile, lane]
        if chance > 0:
            found_lane = lane
            position -= chance
            if position < 0:
                break
    return found_tile * TILE + found_lane


@inner
def put_seed(block: Block, row: int, metric: Metric, seed: int, out: Prototypes) -> None:
    """Make a row the prototype numbered `seed`."""
    tile = row // TILE
    lane = row % TILE
    for column in range(out.means.shape[1]):
        value = block.numbers[tile, column, lane]
        out.means[seed, column] = value if value == value else metric.centre[column]
    for column in range(out.modes.shape[1]):
        out.modes[seed, column] = block.codes[tile, column, lane]


@kernel
def grow_seeds(
    block: Block,
    metric: Metric,
    shares: Floats,
    draws: Floats,
    costs: Floats,
    tile_sums: Floats,
    out: Prototypes,
) -> int:
    """Add seeds by greedy k-means++, and return how many: fewer than asked once no cost is left.

    `shares` is the rows' weights, and `draws` is (seeds, trials) uniform numbers. The rest is scratch, with a
    slot for the seeds so far and one for each trial: `costs` is (slots, tiles, TILE), and `tile_sums`
    (slots, tiles). The rows' costs so far come in `costs[0]`.
    """
    current = 0  # the slot of the seeds so far
    cost_left = 0.0
    for tile in range(len(block.fill)):
        tile_sums[0, tile] = total(load(shares, tile) * load(costs[0], tile))
        cost_left += tile_sums[0, tile]

    for seed in range(len(draws)):
        if cost_left <= 0:
            return seed
        best_cost = np.inf
        best_slot = 0
        best_row = 0
        for trial in range(draws.shape[1]):
            row = draw_row(shares, costs[current], tile_sums[current], draws[seed, trial] * cost_left)
            put_seed(block, row, metric, seed, out)
            slot = (current + 1 + trial) % len(costs)
            trial_cost = 0.0
            for tile in range(len(block.fill)):
                least = lesser(matching_cost(block, tile, out, seed, metric), load(costs[current], tile))
                store(costs[slot], tile, least)
                tile_sums[slot, tile] = total(load(shares, tile) * least)
                trial_cost += tile_sums[slot, tile]
            if trial == 0 or trial_cost < best_cost:
                best_cost = trial_cost
                best_slot = slot
                best_row = row
        put_seed(block, best_row, metric, seed, out)
        current = best_slot
        cost_left = best_cost
    return len(draws)


@kernel
def sample_by_cost(weights: Floats, costs: Floats, draws: Floats, rows: Integers, scaled: Floats) -> int:
    """Sample `rows`, half by weight and half by weight times cost, so that no far row is overlooked.

    Each of `draws` places one pick in its own stretch of the running sum, and a row heavier than a
    stretch is always taken. `scaled` gets the weights that undo the bias. Returns how many were taken.
    """
    size = len(draws)
    total_weight = 0.0
    total_cost = 0.0
    for tile in range(len(weights)):
        total_weight += total(load(weights, tile))
        total_cost += total(load(weights, tile) * to_double(load(costs, tile)))
    # A row's chance is its weight times (by_weight + by_cost * its cost).
    by_weight = size / (2 * total_weight)
    by_cost = size / (2 * total_cost) if total_cost > 0 else 0.0

    running = 0.0
    count = 0
    for tile in range(len(weights)):
        # Most tiles hold no pick, and are passed over whole.
        rates = splat(by_weight) + splat(by_cost) * to_double(load(costs, tile))
        tile_chance = total(load(weights, tile) * rates)
        if count < size and tile_chance < 1 and running + tile_chance <= count + draws[count]:
            running += tile_chance
            continue
        for lane in range(TILE):
            chance = min(weights[tile, lane] * (by_weight + by_cost * costs[tile, lane]), 1.0)
            running += chance
            if count < size and chance > 0 and (running > count + draws[count] or chance == 1):
                rows[count] = tile * TILE + lane
                scaled[count] = weights[tile, lane] / chance
                count += 1
    return count
