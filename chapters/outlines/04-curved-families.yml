- title: A theory draws a curve in a larger family
  show:
    - {opening-1: [1, 2]}
    - '**Linkage** has the chances $\bigl((2+t)/4,\ (1-t)/2,\ t/4\bigr)$.'
    - '**Hardy–Weinberg** has $\bigl(t^2,\ 2t(1-t),\ (1-t)^2\bigr)$.'
    - A **parabola** has $(t,\ t^2,\ 1-t-t^2)$. Which of them is straight?
- title: That depends on the affine chart
  show:
    - fig-04-curves
    - The bending decides what maximum likelihood throws away.
- title: A bend is an acceleration off the track
  show:
    - fig-04-split
    - A better parameter removes the part along the curve, but not $H$.
- title: The bend is the embedding curvature
  show:
    - Let $M$ be a submodel of $S$. Its own symbols $\Gamma$ give the part of $S$'s derivative $\nabla$ that lies along $M$.
    - def-embedding
- title: The MLE is the member nearest to the data
  show:
    - Let $S$ be exponential. The average $\bar F$ of its statistic, over $N$ observations, is the **data point** in the mean chart $\eta$.
    - eq-likelihood-divergence
    - If $M$ has parameters $w$, and $B$ is the Jacobian of $\theta(w)$, then at the MLE the **residual** $\bar F - \eta$ is perpendicular to $M$.
    - eq-likelihood-equation
- question: Which data points give the same estimate?
  show: [eq-likelihood-equation]
  answer: The equation is linear in $\bar F$, so they fill a plane in the chart $\eta$. It is called the **ancillary submanifold** $A(w)$.
- title: The MLE moves only across the lines
  show: [{fig-04-projection: [1, 4, 8, 11, 14, 17]}]
- title: The residual sets the sharpness of the peak
  show:
    - fig-04-sharpness
    - The three samples share an MLE, and $L$ is the log-likelihood per observation.
- question: When do $J$ and $g$ agree for all data?
  show:
    - The sharpness $J_{ab} = -\partial_a\partial_bL$ at the MLE is the **observed information**. It differs from the metric $g$ by one term.
    - eq-observed-information
  answer: When $H^{(1)} = 0$, as for Hardy–Weinberg. If the model is curved but true, the gap is of order $1/\sqrt N$.
- title: Reporting only the MLE loses information
  show:
    - With one parameter $t$, the sample's score $U$ has variance $Ng$.
    - eq-04-loss
    - Given $\hat t$, the score $U \approx NJ\,(\hat t - t)$ still varies, because $J$ varies with the residual. The loss tends to $\langle H^{(1)}, H^{(1)}\rangle/g$.
- title: Efron's curvature measures the bend
  show:
    - def-statistical-curvature
    - It is the same in every chart.
- title: The MLE is worth $N - \gamma^2$ observations
  show:
    - thm-information-loss
    - Our derivation was formal, and Efron's proof is only cited. Reporting $J$ as well recovers the loss.
- title: Hidden data make two easy steps
  show:
    - The linkage counts are $(125, 38, 34)$. Split the first class into hidden ones with chances $\frac12$ and $t/4$, and let $n$ count the second of them.
    - eq-04-em
    - The **EM algorithm** alternates this expectation and that maximisation.
- title: EM is a pair of projections
  show:
    - fig-04-em
    - Each $n$ gives a possible data point, or **completion**.
- title: One divergence serves both steps
  show:
    - Let $z$ be the complete outcome and $x$ its observed class, with proportions $\bar p(x)$. From a completion $p$ to a member $q$,
    - eq-04-chain
    - The first sum is a constant less $L$. The E step makes the second sum zero, and the M step minimises the whole.
- title: EM climbs, but may climb slowly
  show:
    - prop-em
    - Each round multiplies the error by about the fraction of the information that is hidden, so EM is slow when much is missing.
- question: Is every foot of a perpendicular an MLE?
  show: [eq-observed-information]
  answer: No, a right angle marks only a stationary point. Far from a bent model the ancillary submanifolds may cross, and a foot with $J < 0$ is a minimum.
- title: Bending two ways makes curvature
  show:
    - thm-gauss
    - Each product pairs $\alpha$ with $-\alpha$. Chapter 6 will need this.
- title: Letting go of the total mass
  show:
    - Drop the constraint that the probabilities add up to 1.
    - prop-extension
- title: A coin bends inside its flat extension
  show:
    - fig-04-extension
    - The blue curve has total mass 1, and is straight only for $\alpha = -1$.
- title: Summary
  show: [summary-1, summary-2, summary-3]
- title: Summary, continued
  show: [summary-4, summary-5]
