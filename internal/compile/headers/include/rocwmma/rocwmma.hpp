#error "tensor cores (rocWMMA) need an AMD GPU"
