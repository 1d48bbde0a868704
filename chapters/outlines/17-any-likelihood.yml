- title: Two of Newcomb's measurements are wild
  show:
    - {opening-1: [1, 2]}
    - With measurements $y_j$, the log-likelihood is, up to a constant,
    - eq-17-cauchy
- title: The posterior has no name
  show:
    - fig-17-newcomb
    - We can no longer find it by updating a few numbers.
- title: A density is a curve in phase space
  show:
    - Let $\rho$ be a smooth positive density, with potential energy $U = -\log\rho$. Its **graph** is the Lagrangian submanifold
    - eq-score-graph
    - In logarithms Bayes' theorem is a sum. To get from the prior $\rho_0$ to the posterior $\rho_1$ we add $\partial_il$ to each momentum, and that is a kick.
- title: The likelihood is a force
  show: [prop-likelihood-kick]
- title: The kick takes one graph to the other
  show:
    - fig-17-kick
    - The new graph crosses $p = 0$ at the posterior's mode.
- question: Does it turn prior draws into posterior draws?
  show:
    - The kick needs no normalising constant, it works for an improper prior, and independent data simply add their Hamiltonians.
  answer: No. Every arrow was vertical, so no point changes its position. To read a density off the new curve, we must still integrate.
- title: To move the mass, we need a velocity
  show:
    - A velocity $v_t(q)$ carries draws along the path $\rho_t$ if it satisfies the **continuity equation**,
    - eq-continuity
    - We know the first term. If $\mathrm E_t$ is the mean under $\rho_t$,
    - eq-tempered-rate
- title: With one parameter, integrate once
  show: [prop-tempered-velocity]
- question: A flow cannot tear the line. How can it turn one hump into two?
  show:
    - Four Cauchy measurements, of half-width 1, flatly disagree. Two are $-4$ and two are $4$, and the posterior has a hump at each.
  answer: It stretches a thin sliver of the prior across the whole valley. The deeper the valley, the steeper the map.
- title: One hump becomes two
  show:
    - fig-17-modes
    - Which way a point should go depends on how heavy *both* modes are.
- title: The lift alone does not carry the graph
  show:
    - The lift $H = p_i\,v^i$ moves the cloud. But a density thins out where the flow stretches, and so its slope changes too.
    - If $B$ is the flow's Jacobian matrix, the rate of stretching is the **divergence**,
    - eq-17-expansion
    - Adding this to $H$ supplies the missing force.
- title: One Hamiltonian for both
  show: [thm-both]
- title: Stay on the graph, and gather on the humps
  show:
    - {fig-17-three: [1, 3, 5, 8, 11]}
    - Only the third Hamiltonian makes the dots do both.
- title: On the graph, the two Hamiltonians agree
  show:
    - There, by the continuity equation, $H_t$ differs from the kick's $-l$ only by a constant, which exerts no force.
    - eq-17-agree
    - Adding up that constant recovers the evidence $Z = Z_1$.
    - eq-thermodynamic
- question: Why not draw from the prior, follow the flow, and be done?
  show: [eq-tempered-velocity]
  answer: The velocity is made of integrals of $\rho_t$, and whoever can compute those can already compute the posterior.
- title: Follow a wrong velocity, and carry a weight
  show:
    - Any velocity takes a prior draw $q_0$ to some $q_t$, where the draws have density $\rho_0(q_0)/\det B$. The **weight** is the density that we want, divided by the one that we have.
    - eq-17-ratio
    - We can follow it along the path, using only what we know at the draw's own place.
- title: The weight equation
  show: [{thm-17-weights: [1, 2]}]
- title: The weights mend the velocity exactly
  show:
    - {thm-17-weights: [3, 4]}
    - The weight's logarithm grows by the difference between the two Hamiltonians.
    - eq-17-gap
- title: A rough velocity is far better than none
  show:
    - fig-17-weights
    - On the right, we move the draws as if the problem were normal.
- title: A flow earns its cost when it bends the cloud
  show:
    - fig-17-ridge
    - Two grains, of masses $e^{q^1}$ and $e^{q^2}$, are weighed together precisely, so that the posterior is a thin ridge.
- question: If all the weights come out equal, must the answer be right?
  show:
    - Take the prior $e^{-q}$ on $q > 0$, with no data, so that $Z = 1$. Follow the velocity $v = 1$.
  answer: No. Every weight ends at $e^{-1}$, because the flow has left the interval from 0 to 1 empty. Weights can make up for too few draws, but not for none.
- title: Summary
  show: [summary-1, summary-2, summary-3]
