- title: A drawing pin, thrown ten times
  show: [{opening-1: [1, 2]}, {opening-1: [3]}]
- title: Bayes' theorem
  show:
    - The **prior** $\rho(u)$ says which values of the parameter $u$ were plausible. Multiply it by the likelihood to get the **posterior**.
    - bayes-theorem
    - The **evidence** $Z$ only makes the posterior integrate to 1.
- title: The answer is a whole distribution
  show:
    - fig-bayes-pin
    - Think of the pin as a coin, with "point up" as heads.
- title: A conjugate prior has the likelihood's form
  show:
    - The **beta** distribution, with shapes $a, b > 0$, has mean $a/(a+b)$ and density
    - bayes-beta
    - Here $\Gamma$ is the gamma function.
    - With $k$ heads in $N$ tosses, the likelihood $u^k(1-u)^{N-k}$ has the same form.
- title: Learning adds the data to the shapes
  show:
    - bayes-beta-update
    - The prior acts as $a$ imaginary heads and $b$ imaginary tails.
    - The same trick gives the **Dirichlet** prior for a die, and the **gamma** prior for Poisson counts.
- title: For a normal mean, precisions add
  show:
    - The prior is normal, with mean $\mu_0$ and variance $\Lambda_0$. After $N$ observations with known variance $\sigma^2$ and average $\bar x$, these become $\mu_N$ and $\Lambda_N$.
    - bayes-normal
    - A **precision** is the reciprocal of a variance.
- question: The prior $1/\bigl(u(1-u)\bigr)$ has an infinite integral. May we use it for a coin?
  answer: Such an **improper** prior may be used if $Z$ is finite. If the coin has shown no head, or no tail, the integral diverges and there is no posterior.
- title: What we do not know, we integrate out
  show:
    - Now let the precision $\lambda = 1/\sigma^2$ be unknown as well as the mean $\mu$. With the prior $d\mu\,d\lambda/\lambda$, and $Q = \sum(x_n - \bar x)^2$,
    - bayes-joint
    - For each $\mu$, this has the form of a gamma density in $\lambda$.
- title: What remains is Student's t
  show:
    - bayes-student
    - Its tails fall like a power, because a distant $\mu$ can always be excused by a large $\sigma$.
- title: Plugging in takes only one slice
  show:
    - fig-bayes-student
    - To put $s$ in place of $\sigma$ claims to know what we do not.
- title: To predict, integrate out everything
  show:
    - The **predictive distribution** of a further observation is
    - bayes-predictive
    - For a normal mean it has variance $\Lambda_N + \sigma^2$, so it need not be a member of the model.
- title: How far does a prior move an estimate?
  show:
    - With $a = b$, the coin's posterior mean differs from the proportion $\hat u = k/N$ by
    - bayes-shift
    - An error is $O(1/N)$ if $N$ times it stays bounded, and $o(1/N)$ if $N$ times it tends to 0.
- title: Three sizes of error
  show:
    - fig-bayes-orders
    - The middle line is the subject of Part II.
- title: All smooth peaks look alike
  show:
    - Write the likelihood as $e^{NL(u)}$. Let $\hat u$ be its peak, the **MLE**, and put $J = -L''(\hat u)$ and $\delta = u - \hat u$.
    - Only values of $\delta$ of order $N^{-1/2}$ count. For those, the cubic term of $NL$ is small, and the prior hardly changes.
    - bayes-peak
- title: The posterior becomes normal
  show: [fig-bayes-laplace]
- title: The same holds with $d$ parameters
  show: [prop-bayes-laplace]
- question: We dropped terms of order $N^{-1/2}$. Why is the error only of order $1/N$?
  show: [bayes-laplace]
  answer: Those terms are odd in $\delta$, and integrate to zero against a normal curve. Our derivation is only formal.
- question: Suppose that no head is ever seen. Does the posterior become normal?
  answer: No, because the peak is on the boundary. With a flat prior the posterior is close to $Ne^{-Nu}$. It is still perfectly good, and only the approximation is lost.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
