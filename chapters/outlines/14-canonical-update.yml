- title: Three flowers and a prior
  show: [{opening-1: [1]}, {opening-1: [2]}]
- title: Bayes' theorem shrinks the ellipse
  show:
    - fig-14-irises
    - No map of this plane that preserves area can do the same.
- title: Where the cloud must end
  show:
    - The prior for a mean $\mu$ is $N(\mu_0, \Lambda_0)$. We average $N$ observations of known covariance $\Sigma$, and their average $\bar y$ has precision $G = N\Sigma^{-1}$.
    - prop-conjugate
- question: Can a kick alone shrink the prior? Can a drift?
  show:
    - The position $q$ is a draw of $\mu$ from the prior, and we invent an independent momentum $p$ for it.
    - A kick adds a multiple of $q$ to $p$, and a drift adds a multiple of $p$ to $q$.
  answer: Neither can, for a kick moves no position and a drift only blurs the cloud. But a kick can aim the points, so that a drift brings them together.
- title: Kick each point towards the data
  show:
    - Take the prior $N(0, 1)$, with $G = 4$ and $\bar y = 1$. Give $p$ variance $G$, and kick by the slope of the log-likelihood.
    - eq-14-one-kick
    - Now drift for a time $t$, to $q' = q + tp'$. The cloud narrows while $\operatorname{Cov}(q', p') = -4 + 20t$ is negative, so stop at $t = \frac15$.
- title: The cloud lands on the posterior
  show:
    - fig-14-shears
    - The positions end as $N(\frac45, \frac15)$, and the area has not changed.
- title: The map to remember
  show: [thm-kick-drift]
- title: Each point carries an imaginary sample
  show:
    - The momentum is distributed like a score, so $y^* = q - G^{-1}p$ is an average that we might have seen if $q$ were the true mean.
    - eq-14-ensemble
    - The kick measures, and the drift corrects by the **gain** $K$. Throw $p'$ away, and this is the ensemble Kalman filter.
- question: Are these two shears still symplectic?
  show:
    - Noda's momentum $\tilde p$ is standard normal, so that $p = B\tilde p$, where $B$ is the symmetric root of $G$. Setting the means aside,
    - eq-two-shears
  answer: A shear needs a symmetric block. The kick has one, but $\Lambda_NB$ is symmetric only if its factors commute.
- title: Noda's matrix undoes the two shears
  show: [{thm-noda: [1, 2]}]
- title: It moves every position as we did
  show: [{thm-noda: [3, 4, 5, 6]}]
- title: Which form does it preserve?
  show:
    - {thm-noda: [7, 8]}
    - The irises need this correction, since the axes of their two ellipses do not line up. One repair is to call $B\tilde p$ the momentum.
- title: A momentum that can be used again
  show:
    - Another repair is to *whiten*, which makes the prior round.
    - thm-canonical-update
- title: One flow can make both steps
  show:
    - Take one parameter, a kick by $-C$ and a drift by $U$. Their product $CU$ is the gain $K$, and their matrix is
    - eq-14-split
    - With $\cos w = 1 - K/2$, this is the flow at time 1 of
    - eq-oscillator
- title: The update is a harmonic oscillator
  show:
    - fig-14-oscillator
    - In a Darboux chart $(u, v)$ the cloud turns rigidly, through $w < 60°$.
- title: Several parameters split into modes
  show:
    - Choose coordinates $q = Fx$ in which the prior is round, and the data's precision is a diagonal matrix $D^2$.
    - eq-14-modes
    - Each entry $c_k$ of $D$ is the signal-to-noise ratio of a **mode**, which has gain $c_k^2/(1 + c_k^2)$ and an oscillator of its own.
- title: The irises' update, as one flow
  show:
    - {fig-14-flow: [1, 4, 7, 10, 13]}
    - Below, each mode turns rigidly. Above, the shadow on the positions shrinks.
- question: At time $\frac12$, has the flow absorbed half the data?
  show:
    - With $\Lambda_0 = G = 1$, half the data would leave variance $\frac23$.
  answer: No, the flow has variance $\frac57$. It is the update only at time 1, and if we let it swing on, the prior comes back.
- title: The momenta take up the uncertainty
  show:
    - The entropy of a normal cloud is $\frac12\log\det$ of its covariance, plus a constant. The positions lose
    - eq-14-entropy
    - A symplectic map cannot change the total, so the momenta gain as much. Learning becomes irreversible only when we throw them away.
- title: Summary
  show: [summary-1]
- title: Summary, continued
  show: [summary-2, summary-3]
