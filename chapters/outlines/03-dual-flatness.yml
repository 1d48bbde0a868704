- title: Some coincidences to explain
  show: [{opening-1: [1, 2, 3]}, {opening-1: [4]}]
- title: Two charts that cross at right angles
  show:
    - fig-03-grid
    - All of these facts come from one convex function.
- title: One function describes a coin
  show:
    - Heads, $x = 1$, has chance $\eta$ and log-odds $\theta$. The log-density is $\theta x - \psi$, with the **potential** $\psi = \log(1 + e^\theta)$.
    - eq-03-coin
    - These are the mean, the metric $g$ and the skewness $T$. As $d\eta/d\theta = g$,
    - eq-03-rulers
- title: A coin has two rulers
  show:
    - fig-03-rulers
    - The connection $\alpha = 1$ trusts $\theta$, and its dual trusts $\eta$.
- title: The slope here is the position there
  show:
    - {fig-03-legendre: [1, 5, 9, 13, 17]}
    - The **Legendre transform** $\psi^* = \theta\eta - \psi$ has slope $\theta$.
- title: So it is in every exponential family
  show:
    - Now the log-density is $C(x) + \theta^iF_i(x) - \psi(\theta)$, and $\eta_i = \mathrm E[F_i]$.
    - prop-exponential
- title: Flatness comes in pairs
  show:
    - Dual transports preserve inner products, even round a loop.
    - prop-dual-curvature
- title: Flatness gives two charts and two potentials
  show:
    - {thm-legendre: [1, 2]}
    - Here $\partial_i = \partial/\partial\theta^i$ and $\partial^i = \partial/\partial\eta_i$.
- question: Why did the two grids cross at right angles?
  show: [{thm-legendre: [3, 4]}]
  answer: A curve with $\eta_2$ constant runs along $\partial^1$, one with $\theta^1$ constant runs along $\partial_2$, and $\langle\partial_2, \partial^1\rangle = 0$.
- title: A convex function lies above its tangents
  show:
    - fig-03-bregman
    - For coins $p$ and $q$, both give the same gap, or **Bregman divergence**.
- title: The gap is the canonical divergence
  show:
    - def-canonical
    - In an exponential family it is the Kullback–Leibler divergence.
- title: The law of cosines
  show:
    - A divergence is like half a *squared* distance. Write it out for the three sides of a triangle, and the potentials cancel.
    - eq-cosines
    - One vector is in the chart $\eta$ and the other in the chart $\theta$, so the right side is their inner product.
- title: Pythagoras' theorem
  show: [thm-pythagoras]
- title: The nearest point is at a right angle
  show:
    - fig-03-pythagoras
    - The foot $q$ is the **m-projection** of $p$ on the red curve.
- question: What chances should we give to its faces?
  show:
    - All that we know of a die is that its throws have mean 4.5. We could put everything on 4 and 5, but that would claim to know that a 6 never comes.
  answer: Take those with the greatest entropy $h(p) = -\mathrm E_p[\log p]$. They have the least divergence to the fair die, so this is a projection too.
- title: The answer is an exponential family
  show: [prop-maximum-entropy]
- title: Maximum entropy is a projection
  show:
    - fig-03-entropy
    - Each dashed line has one mean, and $r$ is the fair die.
- title: A divergence gives the geometry back
  show:
    - In $D[ij|k]$ we differentiate the first point by $i$ and $j$, and the second by $k$, and then let the points meet. We have corrected the formula for $T$.
    - thm-divergence
- title: There is a divergence for every α
  show:
    - def-alpha-divergence
    - It induces the Fisher metric and the α-connection. At $\alpha = -1$ it is the Kullback–Leibler divergence.
- title: Far apart, the divergences disagree
  show:
    - fig-03-alpha
    - Each curve is the normal $q$ with the least $D^{(\alpha)}(p\,\|\,q)$.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
