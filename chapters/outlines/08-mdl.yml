- title: Probabilities are lengths
  show:
    - Give short words to common symbols. Something of probability $P$ can then be sent in $-\log P$ **nats**, and no code does better on average.
    - You must send a hundred tosses of a coin to a friend, who does not know the chance of heads.
- title: A message in two parts
  show:
    - First name a value of the parameter, from an agreed list of $M$ values. Then send the data in the code that suits it.
    - The **name** costs $\log M$. The **misfit** is what the data cost beyond their cost at the MLE.
- question: For a hundred tosses, how many values would you put on the list?
  answer: Surprisingly few. A fine list makes the name long, and soon costs more than it saves in misfit.
- title: The name against the misfit
  show: [{fig-08-code: [1, 3, 6, 9, 12]}]
- title: The length of the whole message
  show:
    - Cut a model with $d$ parameters into cubes of side $\varepsilon$ in the Fisher metric $g$. A prior $\rho$ gives short names to cells of large mass.
    - eq-08-length
- title: State each parameter as well as it is known
  show:
    - We send the best value, $u_*$, rounded to the centre of its cell. With $N$ observations the mean length is
    - eq-08-mean-length
    - The bracket is least at $\varepsilon = \sqrt{12/N}$.
- title: Report the value before it is rounded
  show: [def-mdl]
- question: The posterior mode lacks only the $\sqrt{\det g}$. Can so little matter?
  show: [eq-mdl]
  answer: Yes. A change of chart multiplies a density by a Jacobian, and moves its mode. In the ratio the two Jacobians cancel.
- title: The mode moves, and MDL does not
  show:
    - fig-08-modes
    - This is one posterior for a coin, in three charts. The dashed line marks the same coin in each.
- title: A parallel prior's penalty is the potential
  show:
    - Recall the potential $\phi$, whose gradient is the trace $T_i$ of the skewness.
    - eq-mdl-penalty
    - On a simplex with $K$ outcomes, it adds $-\gamma/2$ to each count $n_x$.
    - eq-mdl-simplex
- title: The penalty can only nudge the maximum
  show:
    - The likelihood grows with $N$, and the penalty does not. With $J$ for the observed information, their slopes balance at a shift from the MLE of
    - eq-mdl-observed
- title: If the data approach the model, $J$ becomes $g$
  show:
    - {lem-mdl: [1, 2]}
    - The trace of the connection $\Gamma^{(0)}$ is the slope of $\log\sqrt{\det g}$.
- title: The same vector as for projected Bayes
  show:
    - {lem-mdl: [3, 4]}
    - Here $T^i = g^{ij}T_j$. Jeffreys' prior leaves the MLE where it is.
- question: These are projected Bayes and MDL. What follows?
  show: [eq-projected-any, eq-mdl-any]
  answer: MDL($\beta - 1$) agrees with PB($\beta$) to order $1/N$.
- title: A negative $\gamma$ pushes away from the edges
  show: [fig-08-field]
- title: A code that names no parameter
  show:
    - Give each sample its maximised likelihood, and normalise. The length is the **stochastic complexity**, which we only cite.
    - eq-08-complexity
    - Each model pays for the distributions that it can tell apart.
- title: The maximum may be only local
  show:
    - fig-08-unbounded
    - For the inverse Gaussian, MDL($-1$) rewards a large mean without limit.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
