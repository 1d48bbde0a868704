- title: What has never happened
  show:
    - {opening-1: [1, 2]}
    - Their recipes turn out to be members of our family.
- title: A parallel prior adds to every count
  show:
    - Of $K$ symbols, $x$ has been seen $n_x$ times in $N$. Projected Bayes under $\rho^{(\beta)}$ and MDL under $\rho^{(\gamma)}$ both give
    - eq-add-b
    - Laplace adds 1, Krichevsky and Trofimov add $\frac12$, and Haldane adds nothing.
- question: A program compresses a file by predicting each symbol. What goes wrong if it adds nothing?
  answer: After one symbol it gives the others probability zero, and cannot encode them at any length.
- title: Which amount compresses best?
  show:
    - The **regret** is a message's length beyond that of the best code in hindsight. For a binary sequence with a fraction $p$ of ones,
    - eq-10-regret
    - It is level when the prior $\rho$ is Jeffreys', which is proportional to the root of the metric $g$.
- title: Adding a half levels the regret
  show: [{fig-10-regret: [1, 3, 5, 7, 10]}]
- title: A regression's version of the empty count
  show:
    - In logistic regression, row $r$ has predictors $x_r$, an outcome $y_r$, and a chance $\pi_r$ whose log-odds are $x_r\cdot b$.
    - Every *setosa* iris has a shorter petal than every other iris. The likelihood then rises for ever as the curve steepens, and the MLE is infinite.
- question: Why not add half a success and half a failure to each flower?
  answer: That would double the sample, and swamp the data. We need to know how much to add, and where.
- title: MDL keeps the estimate finite
  show:
    - The metric is $g = \sum w_r\,x_rx_r^{\mathsf T}$, with weights $w_r = \pi_r(1-\pi_r)$.
    - MDL($\gamma$) adds $a\log\det g$ to the log-likelihood.
    - As $b$ goes to infinity the weights die away and $\det g \to 0$, so **for any $\gamma < 0$ the estimate is finite**.
- title: The penalty gives the likelihood a peak
  show:
    - fig-10-firth
    - '**Firth''s estimator** is MDL($-1$).'
- title: The penalty's slope holds the leverages
  show:
    - eq-10-leverage
    - The **leverage** $h_r$ is the row's share of the information. The leverages add up to the number of coefficients.
- title: Imaginary observations, shared by leverage
  show:
    - eq-10-imaginary
    - This is the ordinary likelihood equation, with $a\,h_r$ successes and as many failures added to row $r$.
- question: Bias depends on the chart. Is there a kind of unbiasedness that does not?
  answer: An estimate is **median unbiased** if it is as likely to fall below the truth as above. With one parameter, that survives any increasing transformation.
- title: The score is skewed, so add one sixth
  show:
    - The standardised score $z$ has a small third moment $\epsilon$. With $f$ for the normal density, Edgeworth's approximation, which we only cite, gives
    - eq-10-edgeworth
    - Its median is therefore at $-\epsilon/6$. MDL($\gamma$) sets $z$ equal to $\gamma\epsilon/2$, so we want $\gamma = -\frac13$.
- title: The median bias of waiting times
  show:
    - fig-10-median
    - Firth's choice is no better than the MLE here, but a sixth is.
- title: Why probit has only Jeffreys' prior
  show:
    - The priors exist when the trace of the skewness is a gradient. For any link, with $c_r$ for the slope of $\log\bigl(\pi_r(1-\pi_r)\bigr)$ in $x_r\cdot b$,
    - eq-10-trace
    - The leverages vary with $b$, so this takes a coincidence, which the logit has and the probit lacks.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
