- title: Michelson did not know his own precision
  show: [{opening-1: [1]}, {opening-1: [2]}, {opening-1: [3]}]
- title: The cloud must move up as well
  show:
    - fig-16-michelson
    - The map of chapter 14 moves each point only sideways.
- title: Every transport has a symplectic lift
  show:
    - A **transport** is a smooth invertible map $F$ of the parameters $q$ that turns prior draws into posterior draws.
    - It squeezes them together, so we give them momenta $p$ to stretch. With $B$ for the Jacobian matrix of $F$,
    - eq-lift
- title: The lift of a flow is Hamiltonian
  show:
    - prop-lift
    - Since *every* smooth invertible map has a lift, all the substance lies in finding a transport, and a velocity that produces it.
- title: The conjugate prior for one variable
  show:
    - Write $s = \sigma^2$. The **normal-inverse-gamma** prior is
    - eq-16-normal-gamma
    - It describes someone who has seen $\kappa$ observations with average $m$, and $\nu$ deviations whose squares add up to $W$.
- title: The data change only four numbers
  show:
    - Let $N$ observations have average $\bar y$ and scatter $Q = \sum_k(y_k - \bar y)^2$. **Tempering** raises their likelihood to a power $t$, which gives
    - eq-16-tempered
    - At $t = 1$ this is the posterior, whose numbers we mark with $N$.
- question: Can we just shift and rescale the cloud, as we did for a mean alone?
  show: [eq-16-normal-gamma]
  answer: No. The data raise $\nu$, and that changes the *shape* of the variance's distribution, from very lopsided to much less so.
- title: Confine the difficulty to one coordinate
  show:
    - The prior's two exponents suggest the coordinates
    - eq-pivots
    - Then $\zeta$ is standard normal, $x$ is $\chi^2(\nu)$, and they are independent.
    - The same holds for the posterior in its own coordinates, so we may leave $\zeta$ alone, and need only turn one $\chi^2$ into another.
- title: Send each quantile to the same quantile
  show:
    - fig-16-quantiles
    - Here $P_\nu$ is the distribution function of $\chi^2(\nu)$.
- title: The transport, and its Hamiltonian
  show:
    - Move $x$ by the quantile map, and return to $\mu$ and $s$.
    - eq-gamma-transport
    - With $t$ in place of the subscript $N$, the map becomes a flow. The Hamiltonian that learns a variance is $H_t = p_\mu\,\dot\mu + p_s\,\dot s$.
- title: The cloud arrives before it has shrunk
  show:
    - fig-16-paths
    - Points on the leading edges overshoot, and turn back.
- title: A prior for a covariance is a bundle of ellipses
  show:
    - fig-16-wishart
    - With $d$ variables, the covariance $\Sigma$ has the **inverse-Wishart** prior, whose scale $W$ is a matrix. Given $\Sigma$, the mean is $N(m, \Sigma/\kappa)$.
- title: The update is the one that we know
  show:
    - Every square becomes a matrix $y^{\otimes2} = yy^{\mathsf T}$, as in the scatter $Q$.
    - prop-wishart
- title: Cholesky factors give the coordinates
  show:
    - For one variable we compared $1/\sigma$ with $1/\sqrt W$. Now take square roots $R$ and $L$ that are lower triangular, with positive diagonals.
    - eq-bartlett
    - The matrix $A$ is lower triangular too, and for $d = 1$ its square is $x$.
- title: Only the diagonal knows about $\nu$
  show:
    - lem-bartlett
    - We only cite this classical result.
- title: Three steps update mean and covariance
  show: [{thm-wishart-transport: [1, 2, 3, 4]}]
- title: The three steps are one Hamiltonian flow
  show:
    - {thm-wishart-transport: [5]}
    - By the lemma, the steps turn a prior draw into standard variables, and those into a posterior draw. Tempering gives the flow, and {prf:ref}`prop-lift` its Hamiltonian.
- title: Ellipses learn that long sepals are wide
  show:
    - {fig-16-ellipses: [1, 3, 6, 9, 12]}
    - Each ellipse is a draw of $\mu$ and $\Sigma$, and the red dots are the flowers.
- question: Could this be the phase space, with no momenta added?
  show:
    - Noda suggests that a variance calls for a form of Poincaré's type. On $s$ and its momentum, that is the standard form in other units.
    - But the half-plane of $\mu$ and $\sigma$ has one too, $d\mu\wedge d\sigma/\sigma^2$.
  answer: No. A map that preserves an area cannot change the greatest probability per unit of that area, and learning raises it.
- title: No stirring can make the peak higher
  show:
    - fig-16-area
    - In this chart, Poincaré's areas are as they look.
- title: We cannot do without the momenta
  show:
    - thm-no-poincare
    - With $a = \nu/2$, the peak's height increases with both $\kappa$ and $a$.
    - eq-peak-height
- title: Summary
  show: [summary-1, summary-2, summary-3]
