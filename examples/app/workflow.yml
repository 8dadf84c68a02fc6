# For .github/workflows. It tests the model and the app on software drivers.
name: Test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    env:
      RUSTICL_ENABLE: llvmpipe
    steps:
      - uses: actions/checkout@v4
      - name: Install the drivers and Ingot
        run: |
          sudo apt-get update
          sudo apt-get install -y ocl-icd-libopencl1 pocl-opencl-icd mesa-opencl-icd \
            libegl1 libegl-mesa0 libgles2 libgl1-mesa-dri
          mkdir ingot
          tar -xf third_party/ingot.tar.gz -C ingot --strip-components=1
          ingot/bin/ingot devices
      - name: Keep compiled kernels between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pocl
            ~/.cache/mesa_shader_cache*
          key: kernels-${{ hashFiles('*.tflite', 'third_party/ingot.tar.gz') }}
      - name: Compare each driver with the reference interpreter
        run: |
          for device in cl:pocl cl:rusticl gl:llvmpipe; do
            ingot/bin/ingot verify digits.tflite --device "$device"
          done
      - name: Build and run the app
        run: |
          cmake -S . -B build -DCMAKE_PREFIX_PATH="$PWD/ingot"
          cmake --build build
          cd build
          ./app
