set breakpoint pending on
break tour
run
delete
break tour.cu:38 if blockIdx.x == 1 && threadIdx.x == 5
continue
print index
print pair
print half
print wide
print odd
print mirror
print sum
print tile
print scale
print weights
print bias
print in[index]
print threadIdx
print blockDim.x * gridDim.x
