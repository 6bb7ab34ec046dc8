-- Answers how many subscribers a channel has, as the other scripts would see it.
return {now, {call('PUBSUB', 'NUMSUB', ARGV[1])[2]}, {}}
