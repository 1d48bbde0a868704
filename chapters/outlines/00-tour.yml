- title: Two papers, two pieces of geometry
  show:
    - '**Takeuchi and Amari** start from Jeffreys'' prior. They find a whole family of priors, through which three unrelated estimators turn out to agree.'
    - '**Noda** starts from the update of a normal mean. He finds a motion of the kind that mechanics studies.'
    - Before deriving either result, let us watch both at work.
- title: Four counts and one parameter
  show:
    - In a classic breeding experiment, offspring fell into four classes according to two inherited traits, with counts of 125, 18, 20 and 34.
    - In Fisher's model the classes have probabilities $(2+t)/4$, $(1-t)/4$, $(1-t)/4$ and $t/4$.
    - The parameter $t$ is $1/4$ for independent genes, and approaches 1 as their link tightens.
- question: We want a prior that favours no value of $t$. Why not a constant density?
  answer: A geneticist would rather work with $1 - \sqrt t$, and a density that is constant for us is not constant for her. The meaning of "uniform" must come from the model.
- title: A uniform prior for every α
  show:
    - fig-00-priors
    - These are the **α-parallel priors**. Jeffreys' has $\alpha = 0$.
- title: A small shift, with an exact structure
  show:
    - In a sample of size $N$, the standard error is of order $1/\sqrt N$.
    - The choice of $\alpha$ moves an estimate only by order $1/N$.
    - That is also the size of the leading bias of the maximum likelihood estimate, or **MLE**.
- title: Three ways to improve on the MLE
  show:
    - '**Bias correction**, BC($\alpha$), subtracts the MLE''s leading bias, measured on the scale that belongs to $\alpha$.'
    - '**Projected Bayes**, PB($\beta$), chooses the member of the model that is nearest to the prediction under the prior $\beta$.'
    - '**Minimum description length**, MDL($\gamma$), chooses the member that transmits the data in the fewest bits. The prior $\gamma$ says how its name is coded.'
- title: Takeuchi and Amari's theorem
  show:
    - One is a formula, one an integral and one an optimisation.
    - Yet if the model is true, BC($\alpha$), PB($\beta$) and MDL($\gamma$) agree up to terms smaller than $1/N$, provided that
    - eq-00-indices
- title: The three estimates move together
  show: [fig-00-estimators]
- question: The geometry gives a prior only through the slopes of its logarithm. What could go wrong with two parameters?
  answer: The slopes may not fit together, as on Escher's staircase. The Weibull family has no parallel prior but Jeffreys'.
- title: Michelson measures the speed of light
  show:
    - We begin with a normal prior for the speed $\mu$, and observe runs whose standard deviation is known.
    - In the textbook update, the mean moves towards the data, and the distribution narrows.
    - Noda asks whether this is a **motion**, in which each possible value of $\mu$ is carried to a new place.
- question: The motions of mechanics preserve volume. How can one of them make a distribution narrower?
  answer: They preserve it in **phase space**, where a position $q$ has a momentum $p$ beside it. Let $q$ be $\mu$, and invent a momentum, which can spread as $q$ narrows.
- title: The prior flows into the posterior
  show: [{fig-00-flow: [1, 3, 5, 7, 9, 11]}]
- title: The uncertainty goes into the momentum
  show:
    - The cloud keeps its area, and at time 1 its shadow is exactly the posterior.
    - With several parameters the map must be **symplectic**, which is more than preserving volume.
    - The matrix in our copy of Noda's paper meets that condition only when two covariance matrices commute. The book corrects it by relabelling the momentum.
- title: Where next
  show:
    - Both results are about structure that survives a change of coordinates.
    - Part I builds the geometry of a statistical model.
    - Part II finds the parallel priors, and the three estimators.
    - Part III turns Bayes' theorem into a motion.
