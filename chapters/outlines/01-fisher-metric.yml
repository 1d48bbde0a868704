- title: Which pair is further apart?
  show:
    - fig-01-pairs
    - We want a distance that measures **how easily data tell two distributions apart**.
- title: A direction is a random variable
  show:
    - A model $p(x\mid u)$ has log-density $l$ and **scores** $l_i = \partial l/\partial u^i$.
    - A small step $du$ multiplies the probability of $x$ by about $1 + l_i\,du^i$.
    - What one outcome gains, others must lose. In a **regular** model, where we may differentiate under the integral,
    - eq-score-mean
- title: The size of a score is its variance
  show: [def-fisher]
- title: Two running examples
  show:
    - A step has the squared length $ds^2 = g_{ij}\,du^idu^j$. In the **normal** family, it is measured in units of $\sigma$.
    - eq-normal-metric
    - On the **simplex**, where the outcome $x$ has probability $p_x$,
    - eq-simplex-metric
- title: Fisher ellipses show the metric
  show:
    - fig-01-ellipses
    - Each ellipse is made of the steps of one length, $ds = \varepsilon$.
- title: The metric measures evidence
  show:
    - The metric is also the mean sharpness of the peak, $g_{ij} = -\mathrm E[l_{ij}]$, where $l_{ij} = \partial_i\partial_j l$. So it appears in the **Kullback–Leibler divergence** $D(p\,\|\,q) = \mathrm E_p[\log(p/q)]$.
    - eq-entropy-metric
    - Neighbours begin to be told apart at $N = 1/ds^2$ observations.
- title: The same metric in every chart
  show:
    - prop-tensor
    - By the chain rule $l_a = B^i_a\,l_i$, and the factors $B$ come out of the expectation.
- title: An exponential family has two more charts
  show:
    - eq-exponential
    - The functions $C$ and $F_i$ are given, and $\psi$ makes the mass 1.
    - The $\theta^i$ are the family's **natural parameters**, and the means $\eta_i = \mathrm E[F_i]$ are its **mean parameters**.
    - The normal family has $F = (x, x^2)$, so that $\theta = \bigl(\mu/\sigma^2,\ -1/(2\sigma^2)\bigr)$ and $\eta = (\mu,\ \mu^2 + \sigma^2)$.
- title: The same nine ellipses, three times
  show:
    - fig-01-charts
    - The shapes belong to the chart. What each ellipse holds does not.
- question: Two normals differ only in their means. Does the shortest path between them keep their width?
  show: [eq-normal-metric]
  answer: No. A change of mean costs less where $\sigma$ is larger, so it pays to widen, move, and narrow again.
- title: The normal family is a hyperbolic plane
  show:
    - With the height $h = \sqrt2\,\sigma$, the Fisher ellipses are circles.
    - eq-01-half-plane
    - Take polar coordinates $(r, \varphi)$ about the point of the axis $h = 0$ that is equally far from both ends. Then $ds^2 \ge 2\,d\varphi^2/\sin^2\varphi$, and a path pays extra whenever $r$ changes.
- title: Widen, cross, and narrow again
  show: [{fig-01-hyperbolic: [1, 5, 9, 13, 17]}]
- title: The least length is the Fisher–Rao distance
  show: [prop-normal-distance]
- title: Why this metric? It limits estimation
  show:
    - thm-cramer-rao
    - In large samples the maximum likelihood estimate, or **MLE**, attains the bound. We do not prove this.
- title: The estimates fill the Fisher ellipse
  show:
    - fig-01-scatter
    - Each ellipse has $\varepsilon = 2/\sqrt N$, which is two standard errors.
- title: Processing never lengthens a vector
  show:
    - If we keep only a summary $y$ of the observation, the new score is $\mathrm E[l_i\mid y]$. For any vector $v$ the variance splits.
    - eq-01-processing
    - A summary that loses nothing is called **sufficient**.
- title: No other metric respects information
  show:
    - thm-chentsov
    - We only cite this theorem.
- question: Gradient ascent climbs the average log-likelihood $L$ by $\dot u^i = \partial_i L$. What is wrong with that equation?
  answer: It equates a vector with a covector, so the route depends on the chart. Raising the index gives the **natural gradient**, $n^i = g^{ij}\,\partial_j L$.
- title: The natural gradient takes one route
  show: [fig-01-ascent]
- title: It is the steepest way up
  show:
    - eq-natural-gradient
    - prop-natural-gradient
- question: Let $x$ be uniform on $(0, u)$. What is the score, and what is its mean?
  answer: It is the constant $-1/u$, whose mean is not zero. The support moves with $u$, so the model is not regular, and everything after {eq}`eq-score-mean` falls.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4, summary-5]
