- title: A parameter that will not keep still
  show: [{opening-1: [1, 2]}, {opening-1: [3, 4]}]
- title: First, a parameter that we see only in part
  show:
    - The data $y$ are $Xq$ plus noise of covariance $\Sigma$, for a **design** $X$. The prior $N(\mu_0, \Lambda_0)$ has the posterior $N(\mu_N, \Lambda_N)$, where
    - eq-regression
    - The precision $G$ may be singular, and a direction that the data do not see stands still.
- title: One flower pins the lines, and they pivot
  show:
    - fig-15-lines
    - Each position $q$ is the height and slope of a line. The last chapter's map moves the prior's lines (grey) to the posterior's (blue).
- title: The update is a correction
  show:
    - The **innovation** $y - X\mu_0$ has covariance $V = X\Lambda_0X^{\mathsf T} + \Sigma$, and
    - eq-15-gain-form
    - with the **Kalman gain**
    - eq-15-gain
- title: Now let the state move
  show:
    - At step $n$ the state is multiplied by a known matrix $A$, and disturbed.
    - eq-15-state-space
    - To *filter* is to find our belief about the present state, given all the observations so far.
- title: Wait, and then observe
  show:
    - fig-15-cycle
    - With $A = X = Q = 1$ and $\Sigma = 2$, the belief $N(0, 2)$ widens to $N(0, 3)$, and then narrows to $N(3, \frac65)$.
- title: One cycle is a Riccati equation
  show:
    - Waiting adds covariances. It takes the belief $N(\mu, \Lambda)$ to
    - eq-15-predict
    - Observing adds precisions, so that after the whole cycle
    - eq-riccati
- title: The bands settle. Why, and to what width?
  show:
    - fig-15-target
    - The filter sees only a target's location, and learns its velocity too.
- title: A normal belief is a Lagrangian plane
  show:
    - Take for the momentum the gradient of the logarithm of the density $\rho$,
    - eq-15-graph
    - For $N(\mu, \Lambda)$ this graph is the plane
    - eq-gaussian-plane
    - It favours neither the precision nor the covariance.
- question: Which line is the flat prior?
  show:
    - With one parameter the graph is a falling line, which crosses $p = 0$ at the mean, and is steep when the belief is sharp.
  answer: The line $p = 0$. It has no mean and no variance, but as a graph it needs no special treatment.
- title: The same cycle, as two shears
  show: [fig-15-shears]
- title: Observing is a kick, and waiting a drift
  show:
    - Bayes' theorem adds the log-likelihood $l$ to $\log\rho$, so that
    - eq-15-kick
    - If $A$ is invertible, waiting is its lift, and then a drift by $-Q$,
    - eq-15-wait
- title: The whole cycle is one matrix
  show: [thm-riccati]
- question: Where do the powers of $M$ take a line?
  show:
    - Our cycle in numbers doubles $(1, -1)$ and halves $(2, 1)$, since
    - eq-15-eigen
  answer: Towards the doubling eigenvector, whose line $q = -p$ is the belief with variance 1.
- title: We have solved the Riccati equation
  show:
    - The flat prior's point $(3, 0)$ is the sum of the two eigenvectors. After $n$ cycles it is at
    - eq-15-solved
    - Every prior has the same limit, as the *expanding* eigenvector, whose eigenvalue has modulus above 1, swamps the *contracting* one.
- title: Planes tend to the expanding plane
  show:
    - {prop-steady-state: [1, 2, 3]}
- title: That plane is the steady state
  show:
    - {prop-steady-state: [4, 5]}
    - This gives the widths to which the target's bands settle.
- title: The Nile's line finds its slope, and slides
  show:
    - {fig-15-nile: [1, 2, 3, 5, 8, 10, 16]}
    - The belief (blue) is soon parallel to the expanding eigenvector (red).
- question: Does the belief's line still converge?
  show:
    - A state doubles at each step and is never seen, so that $A = 2$, $Q = 1$ and $G = 0$.
  answer: Yes, but the expanding eigenvector is $(1, 0)$, so that $E_p = 0$. The limit is the flat prior.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
