- title: What is the momentum of a pair?
  show: [{opening-1: [1, 2]}, {opening-1: [3, 4]}]
- title: The slope can stand in for the second coin
  show:
    - Two coins have chances $u$ and $u'$, log-odds $\theta$ and $\theta'$, and Kullback–Leibler divergence $D$. Move the first coin.
    - eq-12-coin-slope
    - Like the tension in a spring, this tells us where the other end is.
- title: In any model, the slope is a covector
  show:
    - For two points $u$ and $u'$ of a model, and any divergence $D$, the **momentum** of the pair is
    - eq-tension
    - It is a differential, and so a covector at $u$, as a momentum must be.
- title: The pairs inherit an area
  show:
    - fig-12-pairs
    - The cells on the right are equal, so we call those on the left equal too.
- question: Which of these two terms survives?
  show:
    - Substitute the momentum in the standard form, with $\partial'_j$ for a derivative at the second point.
    - eq-12-substituted
  answer: The second. The first has a symmetric coefficient and an antisymmetric wedge, and so it vanishes.
- title: Every divergence has a form
  show: [prop-divergence-form]
- title: A divergence generates a map
  show:
    - The second point has as good a claim to be the position.
    - prop-generating-function
- title: For coins, the map is Bayes' theorem
  show:
    - eq-12-coin-map
    - Let $u'$ be the prior probability of a hypothesis, and $u$ its posterior. Then $p$ is the logarithm of the likelihood ratio.
    - '**The momentum is the weight of the evidence between them.**'
- title: The map is a drift in the log-odds
  show:
    - {fig-12-generated: [1, 4, 7, 10, 13]}
    - At time $t$ we use $D/t$. Each cell grows taller as it is squeezed.
- title: The same holds on a dually flat space
  show:
    - Let $g$ be the metric, and $\theta$ and $\eta$ the natural and mean parameters. With $\eta$ for the position, the momentum is again $\theta - \theta'$.
    - {prop-canonical-form: [1, 2]}
    - '**One point''s $\theta$ and the other''s $\eta$ are a Darboux chart.**'
- title: The order of the arguments matters
  show:
    - {prop-canonical-form: [3, 4, 5]}
    - Our copy of Noda gives these forms to $D(u\,\|\,u')$ instead.
- question: Can the momentum still stand in for the second point?
  show:
    - A canonical divergence has a form that is symplectic on all pairs. Now suppose that $D$ levels off as the two points move apart.
  answer: Only while it keeps growing. A spring that is stretched too far goes slack, and its tension no longer tells us where its other end is.
- title: A divergence that levels off
  show:
    - On the line, with $s = u - u'$ for the separation, take
    - eq-12-slack
    - The form vanishes at $s = \pm1$. That is why we corrected {prf:ref}`prop-divergence-form` to say *near the diagonal*.
- title: Beyond the band, the spring goes slack
  show: [fig-12-slack]
- title: Need we have doubled the model?
  show:
    - A model of even dimension might have a form that fits its own metric, and its flat connection $\nabla$.
    - def-flat-ss
- title: Few models have a form that fits
  show:
    - Choose $\theta$ so that the form has the standard matrix $J$. Then $g$ must be a symplectic matrix, and the quarter turn is
    - eq-12-quarter-turn
    - With two parameters, $\det g$ must be constant in the natural chart. The normal family, with $\det g = 2\sigma^6$, fails, and so we double.
- title: Summary
  show: [summary-1, summary-2, summary-3]
