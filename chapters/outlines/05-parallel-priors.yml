- title: Three estimators that agree
  show:
    - opening-1
    - A coin shows $n$ heads in $N$ tosses. The MLE of its chance of heads is $\hat p = n/N$, and its Fisher information is $g = 1/\bigl(p(1-p)\bigr)$.
- title: Three recipes give one answer
  show:
    - eq-05-add-half
    - '**Projected Bayes** predicts the next toss, under the prior $\sqrt g$.'
    - '**Minimum description length** maximises the likelihood times $\rho/\sqrt g$, here with the prior $\rho = 1$.'
    - '**Bias correction** for the log-odds gives the same, to order $1/N$.'
- question: Can we even state this for a curved family?
  show:
    - In any exponential family the three agree to order $1/N$, if their priors are matched. The matching uses the priors uniform in the natural parameters $\theta$, and in the mean parameters $\eta$.
  answer: Not yet. A curved family in general has no $\theta$ or $\eta$ of its own, so we must say "uniform" without a chart.
- title: Uniform in what?
  show:
    - fig-05-rulers
    - These are the coin's affine charts for $\alpha = -1$, $0$ and $1$. Bayes, Jeffreys and Haldane have each chosen a *connection*.
- title: A prior is a way of weighing boxes
  show:
    - A prior $\rho$ is a **volume form**. At the point $u$, it gives the box with edges $v_1, \dots, v_d$ the mass
    - eq-volume-form
    - In an affine chart, transport leaves the edges' components alone. So $\rho$ is constant there exactly when a carried box keeps its mass, and that statement mentions no chart.
- title: A volume that transport keeps
  show: [def-parallel-prior]
- title: One parameter gives the three rulers
  show:
    - A carried step $v$ obeys $\dot v = -\Gamma\dot uv$, and keeps its mass $\rho v$ if
    - eq-05-one-parameter
    - The coin's skewness is $T = -g'$, so that
    - eq-05-coin-prior
- title: The prior is thin where the boxes are large
  show:
    - fig-05-boxes
    - In the normal family, all the boxes of a column have one mass.
- question: Can one density suit boxes of every shape?
  show:
    - Let the columns of $V$ be a box's edges. Transport gives $\dot V = -\dot u^i\,\Gamma_iV$, where the matrix $\Gamma_i$ holds the $\Gamma_{ij}^{\ k}$. Jacobi's formula says that
    - eq-jacobi
  answer: It has a chance, because $V$ drops out of the trace. Every box swells at the same rate, $-\dot u^i\,\Gamma_{ij}^{\ j}$.
- title: The density must undo the swelling
  show:
    - prop-parallel-equation
    - These are $d$ equations for one function, so there may be no solution.
- title: The equation has two parts
  show:
    - The metric's part is always a gradient, and gives **Jeffreys' prior**.
    - eq-levi-civita-trace
    - The rest is $-\frac\alpha2T_i$, where $T_i$ is the trace of the skewness.
    - eq-skewness-trace
- title: Every one is Jeffreys' prior, tilted
  show:
    - thm-parallel-priors
    - The **potential** $\phi$ is the same function in every chart, so whichever chart you type a model in, you get the same prior.
- title: The normal family, for every α
  show:
    - Here $\sqrt{\det g} \propto \sigma^{-2}$, while $T_\mu = 0$ and $T_\sigma = 6/\sigma$. So $\phi = 6\log\sigma$, and
    - eq-normal-prior
    - At $\alpha = 1$ this is Hartigan's prior, at $0$ it is Jeffreys', and at $-\frac13$ it gives Student's intervals.
- title: The old priors come back
  show: [cor-classical]
- title: On the simplex they are Dirichlet's
  show:
    - With $K$ outcomes the mean parameters are the probabilities, and $\det g = 1/(p_1\cdots p_K)$.
    - eq-simplex-prior
    - It is flat at $\alpha = -1$, and its mass becomes infinite at $\alpha = 1$. The blood groups, which have no affine chart, behave in much the same way.
- title: As α grows, the mass flees to the edges
  show: [{fig-05-draws: [1, 4, 6, 9, 11, 12]}]
- question: If $\mu$ is known, is the prior for $\sigma$ the same?
  show:
    - With both parameters unknown, the normal family has
    - eq-normal-prior
  answer: No, it is $\sigma^{-1-2\alpha}$, since the trace runs only over directions within the submodel. Parallel priors cannot be built up one parameter at a time.
- title: The total mass may be infinite
  show:
    - Such a prior is **improper**, which need not matter if the posterior is proper.
    - But toss five heads and no tails. The coin's prior for $\alpha = 1$ gives the posterior $p^4/(1-p)$, which has infinite mass near $p = 1$.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
