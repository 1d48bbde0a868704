# One block needs Parts I and II, and is marked below. The slides before and after it need only
# the primers and chapters 11 and 13 to 17, and use nothing that the block introduces.
- title: Too many parameters for quadrature
  show: [{opening-1: [1, 2]}, {opening-1: [3]}]
- title: Find the draws from the density alone
  show:
    - fig-20-target
    - Our test is a posterior for the mean and deviation of Michelson's measurements, whose answer we know.
- title: Give the parameter a momentum
  show:
    - Write the density that we want as $e^{-U(q)}$. Picture $q$ as a ball with **potential energy** $U$, and give it a standard normal momentum $p$.
    - The pair $z = (q, p)$ has the density $e^{-H}$, where
    - eq-20-energy
    - We seek a random move that leaves this density **invariant**.
- title: A rule for when to trust a move
  show: [prop-metropolis]
- question: A random walk steps blindly, so its steps must be short. Which map would go a long way, and always be accepted?
  show: [eq-20-metropolis]
  answer: Hamilton's flow, followed by a reversal of the momentum. It conserves both $H$ and volume.
- title: Half a kick, a drift, and half a kick
  show:
    - We cannot follow $H$, but we can follow each half of it exactly. This is the **leapfrog** step of length $h$.
    - eq-20-leapfrog
    - With the Metropolis rule, it is **Hamiltonian Monte Carlo** (HMC).
- title: The energy hardly moves
  show: [{fig-20-trajectory: [2, 5, 8, 12, 16, 20]}]
- question: Euler's method is simpler, and changes $q$ and $p$ at the same moment. Would the Metropolis rule mend its errors too?
  answer: No. The rule mends only an error in the energy. Euler's step is not reversible and does not preserve volume, so the chain settles on the wrong distribution.
- title: A symplectic step's errors do not pile up
  show:
    - fig-20-leapfrog
    - Euler's path (red) spirals out. Leapfrog (blue) nearly conserves a **modified energy** $\tilde H = H + O(h^2)$, which in general we only cite.
- title: A race in fifty dimensions
  show:
    - fig-20-race
    - To cross a bowl of dimension $d$, the random walk takes about $d$ steps, and HMC about $d^{1/4}$.
- title: HMC can carry draws to the evidence
  show:
    - Draw $q$ from the prior $\rho$, with weight $w = 1$. With $l$ for the log-likelihood, raise $t$ from 0 to 1 in stages.
    - '**Reweight.** Multiply $w$ by $e^{l(q)\,\delta t}$, where $\delta t$ is the rise.'
    - '**Move.** Make a round of HMC that leaves $\rho\,e^{tl}$ invariant.'
    - The mean weight is the evidence $Z$, however poor the moves. This is **annealed importance sampling**.
- title: More stages make the weights more equal
  show: [fig-20-weights]
- title: Three ways to be misled
  show:
    - fig-20-failures
    - In a funnel's neck the error in $H$ explodes, which is reported as a **divergent transition**. The other two are quieter.
- title: Ask whether the chains agree
  show:
    - Start several chains far apart, and cut each into halves of $n$ draws. Let $W$ be the mean variance within a half, and $V$ the variance of the halves' means.
    - eq-20-r-hat
    - Distrust anything above 1.01. But chains that all start in one mode agree perfectly, and are all wrong.

# The block begins. A class that has not had Parts I and II goes on to the Summary.
- title: 'With Parts I and II: the metric as a mass'
  show:
    - '*From here to the Summary we need the parallel priors,* $\sqrt{\det g}\,e^{-\alpha\phi/2}$.'
    - Our ball has had the same mass everywhere, so its steps had to suit the narrowest place.
    - Let the Fisher metric $g$ be the mass, so that the kinetic energy is $K = \frac12g^{ij}p_ip_j$. The ball is now heavy and slow where the data say much.
- title: A prior appears, though we put none in
  show: [prop-momentum-integral]
- title: The potential is a description length
  show: [thm-parallel-hamiltonian]
- title: Riemannian HMC finds the exact posteriors
  show:
    - fig-20-riemannian
    - Here $Q$ is the scatter of Michelson's measurements. The three runs differ only in the term $\frac\alpha2\phi$.
- question: The prior acts only through $T_i = \partial_i\phi$, and every model has a $T_i$. Could we apply this kick where there is no prior?
  show: [eq-20-prior-kick]
  answer: No. There the force has a curl and does work round a loop, so there would be no energy to put into the Metropolis rule.
- title: Existence is symplecticity
  show: [thm-prior-kick]
- title: What the metric has added
  show: [summary-2]
# The block ends.

- title: Summary
  show: [summary-1, summary-3, summary-4]
