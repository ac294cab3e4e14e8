schema_version: hylo.round/v0.1
protocol: metaworld-10
protocol_version: '1'
protocol_digest: 0632e03eb06a0869
number: 1
sealed_at: 1798274342
drand_round: null
episodes: 500
public_episodes: 500
entries:
- policy: bc-seed0
  agent:
    type: policy.metaworld_bc
    params:
      tasks: 10
      seed: 0
  artifacts:
    metaworld_bc-10-0.npz: 939540538f0095d99821aef6afc86f0ae176be30b10dcfecc776d488b275437b
  method:
    id: metaworld-bc
    training_seed: 0
  public_solved: 490
- policy: bc-seed1
  agent:
    type: policy.metaworld_bc
    params:
      tasks: 10
      seed: 1
  artifacts:
    metaworld_bc-10-1.npz: baf3f0e6ff993bf51a842cec0178085d3898df6ed85351c372c468a5d3eeb046
  method:
    id: metaworld-bc
    training_seed: 1
  public_solved: 487
- policy: bc-seed2
  agent:
    type: policy.metaworld_bc
    params:
      tasks: 10
      seed: 2
  artifacts:
    metaworld_bc-10-2.npz: c4add08cedd6c1805409a40e52d049529c192d889d0bd0a19533e76c50a5ab10
  method:
    id: metaworld-bc
    training_seed: 2
  public_solved: 491
- policy: expert
  agent:
    type: baseline.metaworld_expert
    params: {}
  artifacts: {}
  method:
    id: metaworld-expert
  public_solved: 499
- policy: flow-seed0
  agent:
    type: policy.metaworld_flow
    params:
      tasks: 10
      seed: 0
  artifacts:
    metaworld_flow-10-0.npz: 9372bc7f65a47689d732c42a09695712157b9574a6b08e77f06d479f4cabf676
  method:
    id: metaworld-flow
    training_seed: 0
  public_solved: 493
- policy: flow-seed1
  agent:
    type: policy.metaworld_flow
    params:
      tasks: 10
      seed: 1
  artifacts:
    metaworld_flow-10-1.npz: 54f30806c89041f8b592e148614fb48b382cceadc8fb551035d7d927b62eecbe
  method:
    id: metaworld-flow
    training_seed: 1
  public_solved: 492
- policy: flow-seed2
  agent:
    type: policy.metaworld_flow
    params:
      tasks: 10
      seed: 2
  artifacts:
    metaworld_flow-10-2.npz: abf49630ebd998cedf8d818badf206811a810cf701293eedbed0e8d4d05672e1
  method:
    id: metaworld-flow
    training_seed: 2
  public_solved: 487
- policy: random
  agent:
    type: baseline.random
    params: {}
  artifacts: {}
  method:
    id: random
  public_solved: 22
beacon:
  randomness: 58bdf284f1bd7729528f37a9a6b13e4b5fd9e090ca89cef6176232a31c793055
results:
  bc-seed0:
    solved: 483
    card: d7a05d7e1a558342
  bc-seed1:
    solved: 486
    card: baef08e7d833d930
  bc-seed2:
    solved: 485
    card: e76b0d9ffeef9b83
  expert:
    solved: 499
    card: 1a2d4e5cc651f73c
  flow-seed0:
    solved: 493
    card: 5e4221abe16d18d0
  flow-seed1:
    solved: 484
    card: 38fd91bf8338e8d2
  flow-seed2:
    solved: 483
    card: b221fcee4f915790
  random:
    solved: 14
    card: c00cca4376559cae
