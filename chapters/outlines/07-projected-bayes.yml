- title: The Bayesian's prediction
  show:
    - Asked about the next observation $x$, a Bayesian averages the model $p$ over her posterior for the parameter $u$.
    - eq-predictive
    - Is this **predictive distribution** a member of the model?
- title: The prediction leaves the model
  show:
    - {fig-07-predictive: [1, 4, 7, 10, 12]}
    - The blue beads are the posterior, on the curve of the genotypes.
- question: We need one member to report. Why not take the posterior mean of $u$?
  answer: It changes when we change the chart, so two people with the same beliefs would report different members.
- title: Take the member that predicts most alike
  show:
    - Write $D$ for the Kullback–Leibler divergence.
    - def-projected-bayes
- title: A posterior mean with no integral
  show:
    - Take one parameter, a prior $\rho$, and the average log-likelihood $L$ of $N$ observations.
    - eq-07-slope
    - The slope of the log-posterior has posterior mean zero.
- title: Two things pull the mean from the MLE
  show:
    - Let $\delta = u - \hat u$, and expand that slope about the MLE $\hat u$, with $J = -L''$ and $K = L'''$.
    - eq-posterior-mean-one
    - The prior pulls the mean up its own slope, and a lopsided likelihood pulls it towards the longer tail.
- title: The two pulls on a coin
  show:
    - fig-07-pulls
    - Jeffreys' prior takes back half of the likelihood's pull.
- title: From the data to the geometry
  show:
    - If the data lie near the model, $J$ becomes the metric $g$, and $K$ becomes the mean third derivative of the log-density $l$.
    - eq-07-third
    - So the connections $\Gamma$ describe the lopsidedness.
- title: The prediction is two steps from the MLE
  show:
    - Expand $p(x\mid u)$ about the MLE, and take the posterior mean.
    - eq-07-steps
    - The term with $\Gamma^{(-1)}$ cancels just the part of $p''$ that lies along the model.
- question: Two Bayesians have different priors. Which step do they share?
  show: [eq-07-steps]
  answer: The step across. Whatever they believed, both step off the model in the direction in which it bends.
- title: Three priors, and one step across
  show:
    - fig-07-steps
    - The squares are the exact predictions, found by integration.
- title: What we have assumed
  show: [asm-regular]
- title: The same steps, with several parameters
  show: [thm-komaki]
- title: Both steps are needed
  show:
    - fig-07-komaki
    - Our derivation was formal, so we test its rate.
- title: Projection keeps the step along
  show: [{cor-projected: [1, 2]}]
- title: Every parallel prior pushes along one vector
  show:
    - {cor-projected: [3, 4]}
    - The $1$-parallel prior leaves the MLE where it is.
- question: Do we lose anything by discarding the step across?
  answer: A little. On both sides of our estimate the model bends towards the hollow, so a prediction that leans that way is nearer to the truth on either side.
- title: What the step across gains
  show:
    - The **risk** is the mean divergence from the truth to the prediction. The step across, $c$, is made by the mixture curvature $H^{(-1)}$.
    - eq-komaki-gain
    - This is small beside the risk itself, of order $1/N$.
- title: The data must approach the model
  show:
    - fig-07-residual
    - The **residual** runs from the MLE to the data point. That it must shrink is a correction to our copy of the paper.
- title: There may be no nearest member
  show:
    - In an exponential family, the estimate must give the sufficient statistic the same mean as the prediction does.
    - For the gamma and the inverse Gaussian under Jeffreys' prior that mean is infinite, however large the sample.
    - The trouble lies far out in the tails, and we can still project the posterior's **bulk**.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
