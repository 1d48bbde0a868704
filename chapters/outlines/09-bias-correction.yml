- title: Unbiased for one thing, biased for the rest
  show: [{opening-1: [1]}]
- title: '"Remove the bias" of what?'
  show:
    - fig-09-scales
    - Here is the exact bias after twenty tosses, on three scales.
- title: Sort the likelihood equation by size
  show:
    - Let $\delta = \hat u - u$ be the MLE's error, $g$ the metric, and $L$ the average of the log-density $l$ over $N$ observations.
    - eq-09-sorted
    - The first term has mean zero, so the bias comes from the next two.
- title: Only the mixture connection survives
  show:
    - Put $\delta \approx L'/g$ into the two small terms, and take their means. The exponential connection cancels, and leaves $\Gamma^{(-1)}$.
    - eq-09-bias-one
- title: The same, with several parameters
  show: [prop-bias]
- question: A connection is not a tensor. Should that trouble us?
  show: [eq-mle-bias]
  answer: No, because bias does depend on the chart. The coin's chance has none, and its log-odds have some.
- title: Measure the bias in a surrounding space
  show:
    - A curved family need have neither natural nor mean parameters.
    - But a finite model lies in a space that is flat for every $\alpha$. Its affine chart $\xi$ holds the probabilities raised to the power $(1-\alpha)/2$.
    - For $\alpha = 0$ the coins form a quarter of a circle.
- title: The mean misses the truth in two ways
  show:
    - fig-09-scatter
    - Each bead is a possible estimate, with its chance as its area.
- title: Along the model, and across it
  show:
    - eq-09-split
    - The part across comes from the embedding curvature $H^{(\alpha)}$, and no small step on the model can cancel it.
- title: The part along is our vector once more
  show:
    - Each connection depends on the chart, but their difference is a multiple of the skewness, whose trace is $T^i$.
    - eq-09-along
    - We cancel this bias by adding its negative.
- title: The bias-corrected estimate
  show: [lem-bias]
- title: The exact bias, summed over every sample
  show:
    - fig-09-bias
    - On the parabola, it falls even faster than the lemma promises.
- title: Three shifts along one vector
  show:
    - Bias correction moves the MLE by $(1+\alpha)\,T^i/(4N)$. Projected Bayes and MDL gave us
    - eq-projected-alpha
    - eq-mdl-alpha
- title: The main theorem
  show:
    - thm-agreement
    - In our copy, the paper's introduction swaps these two values.
- title: The three move together
  show:
    - {fig-09-sliding: [1, 3, 5, 7, 10, 13]}
    - Here are twenty people's blood groups. The ellipse is one standard error.
- question: Why should an integral, a code and a frequentist's correction all move the MLE in one direction?
  answer: Heuristically, each shift is a vector built from the model alone, and is linear in the skewness. The only such vector is $T^i$.
- title: Much nearer to each other than to the MLE
  show:
    - fig-09-agreement
    - The counts lie on the model at the left, and are random at the right.
- question: For a coin, all three add about $a$ to each count. Does the theorem say how much to add?
  show: [eq-09-amount]
  answer: No. For that we need a loss, such as the divergence from the true coin to the estimated one.
- title: Adding a half makes the worst case least
  show: [fig-09-risk]
- title: It still works for only twenty people
  show:
    - fig-09-blood
    - The correction fails only when we expect hardly a copy of the gene.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show:
    - summary-3
    - The data must approach the model, and the posterior's tails must be negligible.
