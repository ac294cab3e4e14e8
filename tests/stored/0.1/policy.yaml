type: policy.mpc
params: {path: weights.npz}
