"""Solves a chain, a decision problem, a game and two equations with QuantEcon."""

import numba
import numpy as np
import quantecon as qe


@numba.njit
def profit(output):
    return 8.0 * np.sqrt(output) - output


chain = qe.MarkovChain(np.array([[6, 3, 1], [2, 6, 2], [1, 3, 6]]) / 10, [-0.5, 0.0, 0.5])
incomes = np.exp(chain.simulate(300, init=chain.state_values[2], random_state=1))
decisions = qe.markov.random_discrete_dp(8, 2, beta=0.9, random_state=1)
game = qe.game_theory.random_game((4, 4), random_state=1)

print(
    chain.stationary_distributions[0].tolist(),
    qe.gini_coefficient(incomes),
    decisions.solve().v.tolist(),
    qe.game_theory.lemke_howson(game)[0].tolist(),
    qe.optimize.brent_max(profit, 0.0, 50.0)[0],
    qe.optimize.bisect(profit, 1.0, 100.0).root,
)
