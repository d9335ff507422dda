// The pinned CUDA provider and the CUDA libraries that it links, as their makers publish them on PyPI.
// It opens cuDNN, cuFFT and NVRTC only for operators that our graphs do without, so those are left out.

export interface Wheel {
  /** Shown while it downloads. */
  title: string;
  /** On PyPI's file server, or a mirror of it. */
  path: string;
  sha256: string;
  /** File names, each after those that it links. */
  libraries: string[];
}

/** The provider works only with the same version of onnxruntime-node. */
export const PROVIDER_VERSION = '1.31.1';
/** The provider holds machine code for these and no PTX, so it runs on no other card, not even a newer one. */
export const CAPABILITIES = [7.5, 8.0, 8.6, 8.9, 9.0, 12.0];
export const MIN_DRIVER = { cuda: 13.0, release: 580 };

export const PROVIDER: Wheel = {
  title: "ONNX Runtime's CUDA provider",
  path: `packages/92/1b/23ae6bfa165cf01f2566aeab3076135d0db8edf5b543c1556fd6b1d93c7f/onnxruntime_gpu-${PROVIDER_VERSION}-cp311-cp311-manylinux_2_28_x86_64.whl`,
  sha256: 'e26c475fe361b2015f45b4b824bd13f0bb20204e59b62814e6f0acd5f3d491a6',
  libraries: ['libonnxruntime_providers_shared.so', 'libonnxruntime_providers_cuda.so'],
};

/** Those of CUDA 13.0.3. The provider was built with 13.0. */
export const NVIDIA_WHEELS: Wheel[] = [
  {
    title: "CUDA's runtime",
    path: 'packages/2e/24/d1558f3b68b1d26e706813b1d10aa1d785e4698c425af8db8edc3dced472/nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl',
    sha256: '7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548',
    libraries: ['libcudart.so.13'],
  },
  {
    title: 'cuBLAS',
    path: 'packages/3b/cd/154ca20c38269e05eff77c1464e6c1da89f50a6390b565e9d82e06bc11e1/nvidia_cublas-13.1.1.3-py3-none-manylinux_2_27_x86_64.whl',
    sha256: '37936a16db8fe4ac1f065c2139360608a543a09275cb1a1af612e08cfa065436',
    libraries: ['libcublasLt.so.13', 'libcublas.so.13'],
  },
  {
    title: 'cuRAND',
    path: 'packages/a5/9f/be0a41ca4a4917abf5cb9ae0daff1a6060cc5de950aec0396de9f3b52bc5/nvidia_curand-10.4.0.35-py3-none-manylinux_2_27_x86_64.whl',
    sha256: '1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc',
    libraries: ['libcurand.so.10'],
  },
];
