- title: How was this blend made?
  show: [{opening-1: [2]}, {opening-1: [3]}, {opening-1: [4]}]
- title: Three corners will give both answers
  show:
    - fig-18-blend
    - Both are integrals over the whole triangle, and we shall get them exactly.
- title: A phase space whose volume is a prior
  show:
    - The *pairs* of points of a dually flat model make a phase space. With affine charts $\eta$ and $\theta$, and a prime for the second point,
    - eq-18-pairs
    - Its **Liouville volume** is $d\eta\,d\theta'$. We know both factors, for each is an α-parallel prior $\rho^{(\alpha)}$.
- title: The two papers meet
  show:
    - prop-liouville-priors
    - For the blend, $d\eta$ is the uniform prior that we want. But the momentum runs over a whole line, so we roll it up into an angle $\varphi$.
- question: Which has more area, a cap of a sphere or a band of the same height round the equator?
  show:
    - With two ingredients, the proportion $\eta$ and the angle $\varphi$ make a cylinder. We should like to close its ends without changing any area.
  answer: They have the same area, as Archimedes found. The shorter circle is made up for exactly by the slope of the surface.
- title: The cylinder is a sphere
  show:
    - fig-18-sphere
    - Put $\eta = (1 + h)/2$, and there is a pure ingredient at each pole.
- title: An integral from two points
  show:
    - Let the ingredients contain 0 and $\tau$ per cent of salt. The flow of $H = \tau\eta$ spins the sphere, and leaves only the poles at rest.
    - eq-18-poles
    - The first term is Laplace's approximation. The second is the same formula applied blindly at the minimum, and it makes the sum exact.
- title: More ingredients, more angles
  show:
    - With $d + 1$ ingredients, give each an angle $\varphi_i$.
    - eq-fubini-study
    - Put $z_i = \sqrt{\eta_i}\,e^{\mathrm i\varphi_i}$, and ignore a common turn. These points make up **complex projective space**, $\mathbb{CP}^d$.
- title: The phase space over the triangle
  show: [fig-18-fibres]
- title: Its volume leaves the uniform prior
  show:
    - prop-projective
    - The flow of each $\eta_i$ turns one angle. Hamiltonians like these, whose flows are periodic and commute, make a **moment map**.
- title: Localisation, which we only cite
  show: [thm-localisation]
- question: Which points of $\mathbb{CP}^d$ does the flow of $H = \tau\cdot\eta$ leave at rest?
  show:
    - Ingredient $i$ has $\tau_i$ per cent of salt, and the flow turns its angle at the speed $\tau_i$. Suppose that these all differ.
  answer: Only the corners. Any two angles draw apart, so a point can stand still only if just one of its $z_i$ is not zero.
- title: A mean from the corners
  show:
    - At corner $i$ we have $H_* = \tau_i$ and $\lambda_j = \tau_i - \tau_j$. Under the uniform prior, therefore,
    - eq-localisation
    - This is the moment generating function of $H$, so the corners must determine the mean of *any* function of $H$.
- title: The corners give the blend's evidence
  show:
    - prop-18-corners
    - Take the likelihood for $f$. Derivatives in $\tau_i$ give the posterior mean.
- title: The normal family needs no angles
  show:
    - Give the half-plane of mean $\mu$ and variance $s$ the form $d\mu\wedge ds/s^2$, which is of Poincaré's type.
    - Let $N$ observations have average $\bar y$ and scatter $Q$. Under the prior $s^{N/2-2}e^{-bs}$, with $b > 0$, the posterior is proportional to
    - eq-18-normal-hamiltonian
- question: Will all the orbits of this $H$ take the same time?
  show:
    - The flow circles a single fixed point, at the maximum of $H$.
    - eq-18-fixed-point
  answer: We have no right to expect it, since a pendulum takes longer over a wider swing. And yet under this one prior they do.
- title: On the left, they all come back together
  show:
    - {fig-18-rotation: [1, 3, 5, 7, 9, 17]}
    - On the right, the prior of $s$ is a gamma distribution of another shape.
- title: The flow is a rotation in disguise
  show:
    - Put $w = \bigl(\sqrt N\,(\mu - \bar y) + \mathrm i\sqrt{2b}\,s\bigr)/\sqrt Q$ and $\lambda = \sqrt{NQ}$. Hamilton's equations become one, $\dot w = \frac\lambda2(1 + w^2)$.
    - Now map the half-plane to a disc.
    - eq-18-rotation
    - The disc turns rigidly, as the sphere did, with period $2\pi/\lambda$.
- title: The posterior mean is the fixed point
  show: [thm-18-normal]
- title: Both examples are special
  show:
    - The normal family needed a prior made to measure. With another shape the orbits fall out of step, and the single term is only Laplace's approximation.
    - The blend's likelihood depends on one linear combination, and if two ingredients are equally salty, the formula divides by zero.
    - What localisation adds is the *reason* that so few points suffice.
- title: Summary
  show: [summary-1, summary-2, summary-3]
