! Softened gravity among n bodies, as in nbody.c. Usage: nbody n
program nbody
  implicit none
  integer, parameter :: steps = 50
  real(8), parameter :: dt = 0.001d0
  type body
    real(8) :: x, y, z, vx = 0, vy = 0, vz = 0, mass
  end type
  type(body), allocatable :: b(:)
  real(8) :: ax, ay, az, dx, dy, dz, r2, pull
  character(16) :: text
  integer :: n, i, j, t

  call get_command_argument(1, text)
  read (text, *) n
  allocate (b(0:n - 1))
  do i = 0, n - 1
    b(i)%x = 1 + mod(i * 37, 101) / 101d0
    b(i)%y = 1 + mod(i * 53, 103) / 103d0
    b(i)%z = 1 + mod(i * 71, 107) / 107d0
    b(i)%mass = (1d0 + mod(i, 3)) / n
  end do
  do t = 1, steps
    do i = 0, n - 1
      ax = 0; ay = 0; az = 0
      do j = 0, n - 1
        dx = b(j)%x - b(i)%x; dy = b(j)%y - b(i)%y; dz = b(j)%z - b(i)%z
        r2 = dx * dx + dy * dy + dz * dz + 0.01d0
        pull = b(j)%mass / (r2 * sqrt(r2))
        ax = ax + pull * dx; ay = ay + pull * dy; az = az + pull * dz
      end do
      b(i)%vx = b(i)%vx + dt * ax; b(i)%vy = b(i)%vy + dt * ay; b(i)%vz = b(i)%vz + dt * az
    end do
    b%x = b%x + dt * b%vx; b%y = b%y + dt * b%vy; b%z = b%z + dt * b%vz
  end do
  print *, b(0)%x, b(n - 1)%z, sum(0.5d0 * b%mass * (b%vx * b%vx + b%vy * b%vy + b%vz * b%vz))
end program
