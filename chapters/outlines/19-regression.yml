- title: Predicting the grade of a tumour
  show: [{opening-1: [1, 2]}, {opening-1: [3, 4]}]
- title: The likelihood has no maximum
  show:
    - fig-19-separated
    - Every patient with new vessels had a high grade. Such data are **separated**, and the likelihood of a logistic regression rises for ever.
- title: A regression is a curve in a larger model
  show:
    - The data come in independent **rows**. Row $r$ has a parameter $\xi_r$ of its own, and log-density $l_r$.
    - One coefficient $\beta$ moves them all, with velocity $B_r = d\xi_r/d\beta$. The chain rule gives the score $s$ and its derivative.
    - eq-19-chain
- title: Pull the rows back, and add them
  show:
    - If each row has metric $g_r$, the curve has $g = \sum g_rB_r^2$. The mean of $s\,ds/d\beta$ gives its connections.
    - eq-19-one-connection
    - The first term is the bending of the row's chart, and the second is the bending of the predictor.
- title: The bias is an average of the bends
  show:
    - The MLE's bias is about $-A/g$, where $A = \Gamma^{(-1)}/(2g)$. If $\xi$ is the mean of a coin or a count, only the predictor bends.
    - eq-19-one-adjustment
    - The **leverage** $h_r$ is the row's share of the information.
- question: We could remove the bias by adding $A/g$ to the MLE. What can we do when the MLE is infinite?
  answer: Correct the equation before solving it. The score falls with a slope of about $-g$, so raising it by $A$ moves its zero by $A/g$.
- title: Move the score, and not the estimate
  show:
    - fig-19-adjusted
    - When two coins both succeed, only the **adjusted score** $s + A$ has a zero.
- title: For the logit, we add a little data
  show:
    - A coin at dose $z_r$ has log-odds $\beta z_r$, chance $p_r$ and outcome $y_r$.
    - eq-19-pseudo-counts
    - It is as if each row had seen a further $h_r/2$ of a success and $h_r/2$ of a failure, so the data are no longer separated.
- title: With many coefficients, only indices change
  show:
    - Now $B^i_a = \partial\xi^i/\partial\beta^a$ for each row.
    - prop-regression
- title: Firth's estimate
  show:
    - '**Firth''s estimate** solves $s_c + A_c = 0$, where'
    - eq-19-adjustment
    - If a row's mean is $F(z_{ra}\beta^a)$, as in a generalised linear model,
    - eq-19-glm
- title: Nothing abrupt happens at separation
  show: [{fig-19-separating: [1, 4, 7, 9, 11, 14]}]
- title: Report the profile interval
  show:
    - fig-19-profile
    - Our patients now have a finite estimate. It maximises the log-likelihood plus $\frac12\log\det g$, which is no parabola, and the profile's interval excludes zero.
- question: In natural parameters $A_c = \partial_c\log\sqrt{\det g}$, so Firth's estimate is the mode under Jeffreys' prior. Is it always the mode under some prior?
  answer: Only if $A$ has no curl. For the probit it does work round a closed loop, so in general the estimate maximises nothing.
- title: The leading bias goes all the same
  show:
    - fig-19-bias
    - For a probit slope, doubling $N$ halves the MLE's bias and quarters Firth's.
- title: The correction depends on the chart
  show:
    - Write $T_c$ for the trace of the skewness, and split $A$ in two.
    - eq-19-two-parts
    - The first part is Takeuchi and Amari's, and is a covector. The second unbiases the very numbers that we report.
- title: Where degrees of freedom come from
  show:
    - Let $n$ rows be normal with variance $v$, and a mean $\mu$ that is linear in $m$ coefficients. If a fitted mean has variance $H^{\mu\mu}$,
    - eq-19-variance
    - The leverages $H^{\mu\mu}/v$ add up to $m$, so Firth's estimate divides the sum of the squared residuals by $n - m$.
- title: In a meta-analysis it gives REML
  show:
    - fig-19-trials
    - The true effects of thirteen trials have variance $v$. Firth's $v$ maximises the **restricted likelihood**, from which their mean has been integrated out.
- question: Many pairs of twins each have an intercept of their own, and one twin of each pair is treated. Does Firth's estimate of the effect tend to the truth?
  answer: No. Our expansion needs the information about *every* coefficient to grow, and each intercept has only two tosses. Use the conditional likelihood.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
