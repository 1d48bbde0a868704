- title: Let us build a prior for lifetimes
  show: [{opening-1: [1]}, {opening-1: [3, 4]}]
- title: The box comes home smaller
  show: [{fig-06-loop: [1, 5, 9, 13, 17]}]
- question: Which density gives the box its old mass?
  show:
    - Carried with $\alpha = 1$, the box is back at the same point, with less area.
  answer: None can, since a density has one value at that point. The Weibull family has no $1$-parallel prior.
- title: What a loop does to a volume
  show:
    - Let $V$ hold the edges of the box, and let $T_i = T_{ijk}\,g^{jk}$. Along a path $u$,
    - eq-06-volume-rate
    - Round a loop, the volume is therefore multiplied by
    - eq-holonomy
- title: The obstruction is a curl
  show:
    - A prior needs that factor to be 1 for every loop. By Green's theorem, the loop integral is the integral over the inside of the **obstruction**,
    - eq-obstruction
    - Since $\alpha$ stands outside the integral, a loop that spoils one $\alpha$ spoils them all, apart from zero.
- title: Every α has a prior, or only α = 0
  show:
    - thm-existence
    - In the first case we say that the model *has the priors*.
- title: Location and scale leave one number
  show:
    - The logarithm of a Weibull lifetime is $\mu + \sigma z$, where $z$ has a fixed density. In any such family there are constants $A$ and $C$ with
    - eq-location-scale
    - The priors exist exactly when $A = 0$.
- question: What is $A$ if the density of $z$ is symmetric?
  show:
    - At $\sigma = 1$, if the metric is diagonal,
    - eq-06-a
  answer: It is zero, because the score of $\mu$ is odd and that of $\sigma$ is even. The normal, Cauchy, logistic and Student families are safe.
- title: Weibull's density is lopsided
  show:
    - Here $z$ has density $f = \exp(z - e^z)$, and $h = -f'/f$ obeys $h' = h + 1$. Integration by parts, $\mathrm E[hF] = \mathrm E[F']$, reduces every moment to those of $z$.
    - eq-06-weibull-a
    - Our rectangle multiplies areas by $2^{-A\alpha/2}$, just as we saw.
- title: The obstruction is a curvature
  show:
    - The curvature says how a small loop changes the edges of a box, and its trace says how the volume changes.
    - eq-trace-curvature
    - A connection with a parallel volume near each point is called **equiaffine**. The usual test is by the other trace, the Ricci tensor $R_{jk} = R_{ijk}^{\ \ \ i}$.
- title: Either trace will serve as the test
  show: [lem-equiaffine]
- title: Loops that keep lengths keep volumes
  show:
    - def-conjugate
    - A small loop may then turn a vector, but does not stretch it. By duality the test is linear in $\alpha$, with some coefficient $X$, so one $\alpha \ne 0$ is enough.
    - eq-odd-curvature
- title: Two sufficient conditions
  show:
    - prop-chain
    - Every exponential family has the priors, since it is flat at $\alpha = \pm1$.
- question: Can either arrow be reversed?
  show: [prop-chain]
  answer: No. The Cauchy family is conjugate symmetric but never flat, and the blood groups have the priors without the symmetry.
- title: Straight submodels inherit the priors
  show:
    - A submodel can lose the priors by bending. Suppose that its embedding curvature $H^{(\alpha_0)}$ is zero.
    - prop-autoparallel
    - The proof is the Gauss equation, in which both products then vanish.
- title: A factory of examples
  show:
    - Represent a distribution on $K$ outcomes by the point with coordinates $\xi_x = p_x^{\,\kappa}$, where $\kappa = (1-\alpha_0)/2$.
    - lem-06-cone
    - Like the simplex, $M$ has the priors if $\alpha_0 \ne 0$.
- title: A geodesic stays in its cone
  show:
    - fig-06-cone
    - Here $\alpha_0 = \frac13$. The red dots solve the geodesic equation.
- title: Local is not global
  show:
    - fig-06-ring
    - Each arc of this ring has the priors, but they do not fit together. The loop cannot be shrunk within the model.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
