set xlabel x_title
set ylabel 'CPU'
set yrange [last_cpu + 0.5 : first_cpu - 0.5]
set ytics 1 + int(last_cpu / 32) scale 0
array shade = [1, 2, 3, 5, 6, 8]
cpu_if(wanted) = wanted ? $1 : NaN

plot for [i=1:|process|] data using 2:(cpu_if($4 == i)):2:3:($1 - 0.2):($1 + 0.2) \
         with boxxyerror linetype shade[i] title process[i], \
     data using 2:(cpu_if($5 > 0 && has_exposure)):2:3:($1 + 0.25):($1 + 0.35) \
         with boxxyerror linetype 4 title (has_exposure ? 'exposed' : ''), \
     data using 2:(cpu_if($4 == 0) - 0.4):(0):(0.2) with vectors nohead linetype 7 notitle, \
     keyentry with points linetype 7 pointtype '|' title 'IBPB'
