- title: How often would you be right?
  show:
    - opening-1
    - That frequency is called the **coverage**.
- title: Jeffreys' prior breaks its promise
  show:
    - {fig-21-coverage: [7, 10, 13, 1, 5]}
    - The prior is $\sigma^{-2-3\alpha}$, and $S$ is the sum of squares.
- title: A change of prior slides the posterior
  show:
    - With $N$ observations the posterior is nearly normal, with covariance $g^{-1}/N$. Exchange the prior $\rho$ for another, $\tau$, and every quantile moves by the same step,
    - eq-prior-step
    - This one fact will give us both the coverage and the risk.
- title: A thin strip crosses the limit
  show:
    - fig-21-strip
    - The probability that crosses the limit $q$ is the step $s$, times the height of the posterior there.
- question: The sampling distribution of a posterior quantile is forbidding. When is a posterior probability a true frequency?
  answer: When nature really draws the parameter from the prior. So imagine that she draws it from a narrow prior $\tau$, while you go on using $\rho$.
- title: Average over an imaginary prior
  show:
    - Let the limit have posterior probability $P$ and coverage $C(u)$, and let $h$ be the standard normal density at its quantile $P$.
    - You are right with chance $P$, less the strip. With $v = 1/\sqrt g$, integrating by parts gives
    - eq-21-averaged
    - The argument is formal. As $\tau$ is free, the bracket is $C$.
- title: With several parameters, of which one matters
  show: [{prop-matching: [1, 2]}]
- title: A matching prior has no leading error
  show:
    - {prop-matching: [3]}
    - With one parameter, only Jeffreys' prior **matches**.
    - For the normal's $\sigma$, the mean is a **nuisance** parameter. Among our priors only $\alpha = -\frac13$ matches, which is $d\mu\,d\sigma/\sigma$.
- question: Our expansion promised only that $d\mu\,d\sigma/\sigma$ would nearly match. Why should it be exact?
  answer: Because of a symmetry. Under this **right Haar** prior, the standardised errors have the same distribution in the posterior as over samples, in every location-scale family.
- title: Many nuisances defeat Jeffreys' prior
  show:
    - Take $m$ pairs of normal measurements, with a mean for each pair and one $\sigma$ for all.
    - Jeffreys' prior has a stray factor $1/\sigma$ for *each* mean. Its posterior settles on half the true variance, and the coverage tends to zero.
    - The prior $1/\sigma$ is exact. Which rule would find it?
- title: Choose the prior that learns most
  show:
    - We expect to learn $I$, the entropy of the prior less the mean entropy of the posterior. With $d$ parameters,
    - eq-information-gained
    - The prior that learns most about all of them at once is Jeffreys'.
- title: A reference prior learns about one
  show:
    - Give the nuisance $w$ its own Jeffreys' prior $\rho(w\mid u)$, **normalised for each $u$**. Then learn most about $u$, by taking
    - eq-reference
    - For the pairs, normalising removes all $m$ stray factors, and leaves $1/\sigma$.
- title: The same device compares predictions
  show:
    - The risk $R_\rho$ is the mean divergence from the truth to the prediction, and $R_0$ is that of Jeffreys' prior.
    - If nature draws from $\tau$, predicting with $\rho$ loses an extra $\frac12\lVert s\rVert^2$.
    - We integrate by parts as before, and this brings in $\Delta$, the **Laplacian** of the Fisher metric.
- title: Priors differ in risk at second order
  show: [prop-shrinkage]
- question: For three normal means, the model is flat and no point differs from any other. Can a prior predict better than the flat one, wherever the truth is?
  show: [eq-shrinkage]
  answer: Yes, if $\sqrt f$ is **superharmonic**, with $\Delta\sqrt f \le 0$. Stein's $f = 1/r$ will do, where $r$ is the distance from any origin.
- title: Shrinkage gains everywhere
  show:
    - fig-21-shrinkage
    - Noise at right angles to the true mean lengthens the estimate, so a small pull inwards is worth while.
- title: Hartigan's prior leaves the MLE alone
  show:
    - With $l$ for the log-density, projected Bayes agrees with the MLE to order $1/N$ exactly when
    - eq-hartigan
    - This is our $1$-parallel prior, so it need not exist. For the normal family it is $\sigma^{-5}$, which covers and predicts badly.
- title: No rule promises a posterior
  show:
    - For the gamma family, {eq}`eq-shrinkage` appears to recommend $\alpha = -\frac13$.
    - But **every $\alpha < 0$ gives an improper posterior, for every sample.**
    - The infinite mass lies beyond a deep valley, so a sampler may stay near the peak and seem healthy.
- title: For counts, the coverage jumps
  show:
    - fig-21-jumps
    - No prior removes a coin's jumps, but Jeffreys' centres them on the promised level.
- title: Which prior should you use?
  show:
    - First ask whether it matters, and use what you know.
    - For **an estimate**, decide what should be unbiased.
    - For **an interval**, use a matching prior, or with many nuisance parameters a reference prior.
    - For **a prediction**, you can often do better than Jeffreys'.
    - Always make sure that the posterior is proper.
- title: Summary
  show:
    - Honest intervals ask for a **matching** prior, information for a **reference** prior, and better predictions for a **superharmonic** one.
    - Agreement with the MLE asks for **Hartigan's**, which alone is parallel whenever it exists.
    - For the normal's $\sigma$, the first three all lead to $\alpha = -\frac13$.
