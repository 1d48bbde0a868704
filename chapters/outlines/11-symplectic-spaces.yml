- title: A pendulum, known only roughly
  show:
    - A pendulum has a **position** $q$ and a **momentum** $p$, and the pair $z = (q, p)$ is a point of **phase space**. In suitable units,
    - eq-11-pendulum
    - We know only that it starts somewhere in a small disc. What becomes of the disc?
- title: The disc is stretched, but keeps its area
  show: [{fig-11-pendulum: [1, 3, 5, 7, 10, 13]}]
- title: One function holds the whole motion
  show:
    - The pendulum's energy is $H = \frac12p^2 - \cos q$. With $d$ positions and $d$ momenta, any smooth **Hamiltonian** $H$ gives a flow, by
    - eq-hamilton
    - $J$ turns a vector through a right angle, so the motion runs along the level curves of $H$.
- title: The same matrix measures area
  show:
    - For two small steps $v$ and $w$, the **standard symplectic form** is
    - eq-symplectic-form
    - It is a *sum of shadows*. Project the parallelogram on to each plane $(q^i, p_i)$, and add the signed areas.
- title: A symplectic map keeps this sum
  show:
    - A map with Jacobian matrix $S$ sends the steps to $Sv$ and $Sw$.
    - def-symplectic-map
- title: Every Hamiltonian flow is symplectic
  show:
    - thm-liouville
    - A small separation of neighbouring paths obeys $\dot v = JH''v$. The Hessian $H''$ is symmetric, and so $v^{\mathsf T}Jw$ is constant for any two separations.
- title: Three questions about area
  show:
    - fig-11-forms
    - How large is a parallelogram? How large is it after a map? And what does a 1-form add up to round its edge?
- question: Is the map $q' = q + p^2$, $p' = 3p$ symplectic?
  show:
    - To test a map, substitute it in $dq'\wedge dp'$ and multiply out. Swapping two factors changes the sign, and a repeated factor gives zero.
  answer: No, it triples areas, because $(dq + 2p\,dp)\wedge 3\,dp = 3\,dq\wedge dp$.
- title: Three matrices do all our work
  show:
    - eq-three-kinds
    - The two shears are symplectic **only if their block, $C$ or $B$, is symmetric**. In a lift, $L$ may be any invertible matrix.
- title: A kick, a drift and a lift
  show: [fig-11-kinds]
- title: Preserving volume is not enough
  show:
    - With two positions $q^1$ and $q^2$, add $q^2$ to $p_1$, and nothing to $p_2$. This lopsided kick has determinant 1, but it turns $\omega$ into
    - eq-11-lopsided
    - Our correction to Noda's theorem will come down to this small fact.
- question: In centimetres, is the momentum 100 times larger?
  show:
    - A particle coasts, with $H = \frac12p^2$. We change from metres to centimetres, $q' = 100\,q$, and want to keep Hamilton's equations.
  answer: No, it is 100 times *smaller*, so that $p\,\dot q$ is unchanged. A momentum is a covector.
- title: The momenta can make up for any map
  show:
    - Move the positions by $f$, and keep $p_i\,dq^i$ as it was.
    - eq-cotangent-lift
    - prop-cotangent-lift
- title: From a chance to its log-odds
  show:
    - fig-11-lift
    - Where the positions are stretched, the momenta are squeezed.
- title: Any closed, invertible 2-form will serve
  show:
    - For a form $\omega_{ab}$ that varies from place to place, the velocity $X$ solves
    - eq-11-field
    - and its flow changes the form at the rate
    - eq-11-rate
    - All these flows preserve $\omega$ just when it is **closed**, which means that its exterior derivative $d\omega$ is zero.
- title: A symplectic form has no curvature
  show:
    - A closed, invertible 2-form makes a **symplectic manifold**. Unlike a metric, its form can always be made constant, by a theorem that we only cite.
    - thm-darboux
- title: On some surfaces the shadows cancel
  show:
    - fig-11-lagrangian
    - Each row is a surface in four dimensions, with a patch and its two shadows.
- title: The graph of a differential is Lagrangian
  show:
    - A submanifold is **Lagrangian** if $\omega$ vanishes on it, and it has dimension $d$, the greatest for which that can happen.
    - prop-graph-form
    - Later we shall draw a density $\rho$ as the graph of $d\log\rho$.
- title: Friction shrinks the disc
  show:
    - fig-11-friction
    - We grow more certain of the pendulum, as if we had learned from data.
- question: Where does the lost area go?
  show:
    - By Liouville's theorem, no Hamiltonian $H(q, p)$ describes friction, and learning seems to be in the same difficulty.
  answer: Into the air, which the pendulum warms. In the larger phase space the volume is preserved, because we grow less certain of the air.
- title: Summary
  show: [summary-1, summary-2]
- title: Summary, continued
  show: [summary-3, summary-4]
