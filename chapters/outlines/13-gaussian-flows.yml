- title: Can a flow carry a prior to its posterior?
  show: [{opening-1: [1, 2, 3]}]
- title: Learning makes the cloud smaller
  show:
    - fig-13-levels
    - A map that preserves volume can move a peak, but cannot raise one.
- title: The parameter space is not enough
  show:
    - The data's precision $G$ takes the prior's covariance $\Lambda_0$ to the posterior's $\Lambda_N$, with $\Lambda_N^{-1} = \Lambda_0^{-1} + G$.
    - prop-no-update
- title: The posterior's peak is always higher
  show:
    - A normal peak is proportional to $(\det\Lambda)^{-1/2}$. If $\Lambda_0 = LL^{\mathsf T}$, then
    - eq-13-ratio
    - which exceeds 1, because $L^{\mathsf T}GL$ is positive definite.
- question: Can a shadow shrink while the cloud keeps its volume?
  show:
    - Noda's way out is to make the parameters the **positions** $q$, and invent a momentum $p$ for each. The prior is then only the cloud's shadow on the positions.
  answer: Yes. Divide $q$ by $\sqrt2$ and multiply $p$ by $\sqrt2$, and the position's variance is halved at the momentum's expense.
- title: One cloud, under three Hamiltonians
  show:
    - fig-13-flows
    - The third does what we want, and makes the positions more certain.
- title: A quadratic Hamiltonian has a linear flow
  show:
    - If $z = (q, p)$ and $H = \frac12z^{\mathsf T}Az$, Hamilton's equations are $\dot z = JAz$. Their solution is $z(t) = S_t\,z(0)$, with
    - eq-transition
    - The blocks are second derivatives of $H$. We have corrected our copy of Noda, which has first derivatives, and no term in $qp$.
- title: A Gaussian stays Gaussian
  show:
    - lem-gaussian-flow
    - Mind the direction. A covariance is pushed forward by $S$, and a precision is pulled back by $\Phi = S^{-1}$.
    - eq-13-push
- question: With two, can $\operatorname{diag}(1, 4, 1, 4)$ become $2I$?
  show:
    - A flow preserves volume, and with one position that is its only limit, for it can reach any covariance of the same determinant.
  answer: It cannot. A symplectic $S$ takes $\Sigma J$ to the similar matrix $S\,(\Sigma J)\,S^{-1}$, and so preserves every one of its eigenvalues.
- title: A Gaussian is made of $d$ round clouds
  show: [thm-williamson]
- title: One shadow shrinks, and the other bounces
  show:
    - {fig-13-shadows: [1, 3, 5, 7, 9, 13]}
    - A ball flows in four dimensions. The shadow on a position and its own momentum (blue) never falls below its first area.
- title: No linear flow breaks through the floor
  show: [thm-capacity]
- title: But the positions have no floor
  show:
    - If $v$ and $w$ are the rows of $S$ that give $q^k$ and $p_k$, then $v^{\mathsf T}Jw$ is an entry of $J$, namely 1. The Cauchy–Schwarz inequality turns this into the floor.
    - For two *positions* that entry of $J$ is 0, and the proof gives nothing.
    - '**We may learn as much as we like about every parameter, if we become ignorant of the momenta.**'
- title: A nonlinear flow winds the cloud up
  show:
    - fig-13-spiral
    - The true area is unchanged, but the ellipse of the covariance grows.
- question: Does either bound survive a nonlinear flow?
  show:
    - A linear flow cannot shrink a ball's shadow on $(q^k, p_k)$, and it cannot break the bound on the variances,
    - eq-capacity
  answer: For shadows it does, by Gromov's theorem, which we only cite. For variances it fails, since they are small if merely *most* points are near the centre.
- title: Summary
  show: [summary-1, summary-2, summary-3]
