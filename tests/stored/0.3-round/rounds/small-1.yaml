schema_version: hylo.round/v0.1
protocol: small
protocol_version: '1'
protocol_digest: 0f71c61af780b9a7
number: 1
sealed_at: 1692802764
drand_round: 1000
episodes: 6
public_episodes: 4
entries:
- policy: ik
  agent:
    type: baseline.planar_ik
    params:
      kp: 0.3
  artifacts: {}
  method:
    id: ik
    training_seed: 1
  public_solved: 4
- policy: slow
  agent:
    type: baseline.planar_ik
    params:
      kp: 0.02
  artifacts: {}
  public_solved: 3
beacon:
  randomness: fe290beca10872ef2fb164d2aa4442de4566183ec51c56ff3cd603d930e54fdd
  signature: b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39
results:
  ik:
    solved: 6
    card: 81062d644b069060
  slow:
    solved: 3
    card: f81ba4c09813469f
